package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// The functions that instrument calls. A chart has no use for them.
const (
	fnBegin    = "_fluxpackBegin"
	fnStep     = "_fluxpackStep"
	fnMeasure  = "_fluxpackMeasure"
	fnYAML     = "_fluxpackYAML"
	fnTpl      = "_fluxpackTpl"
	fnAsk      = "_fluxpackAsk"
	fnRequired = "_fluxpackRequired"
	fnRandom   = "_fluxpackRandom"
)

// instrument returns a template that gives the same output, on the same lines, and that reports what it does. Helm's
// engine has no hook for a loop, for output, or around its own functions, so the calls are written into the text.
// A text that does not parse is returned as it is, for Helm to refuse.
func instrument(text string, isFile bool) (string, error) {
	if !strings.Contains(text, "{{") && !isFile {
		return text, nil
	}
	top, trees := parse.New(""), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", trees); err != nil {
		return text, nil
	}
	in := instrumenter{text: text}
	for _, t := range trees {
		// An empty template must stay so, or it would replace another of its name.
		if parse.IsEmptyTree(t.Root) {
			continue
		}
		if t == top && isFile {
			in.insert(int(t.Root.Pos), "{{- "+fnBegin+" .}}")
		}
		in.block(t.Root, 0, true)
	}
	if in.isTooDeep {
		return "", errTooDeep
	}
	slices.SortStableFunc(in.edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	done := 0
	for _, e := range in.edits {
		out.WriteString(text[done:e.at])
		out.WriteString(e.text)
		done = e.at + e.removed
	}
	out.WriteString(text[done:])
	return out.String(), nil
}

type instrumenter struct {
	text string
	// edits that are at one place are made in this order.
	edits     []edit
	isTooDeep bool
}

type edit struct {
	at, removed int
	text        string
}

// work is what one pass through a block does, apart from its functions and the blocks in it that report by themselves.
type work struct {
	commands, bytes int
	readsAPIs       bool
}

func (in *instrumenter) insert(at int, text string) {
	in.edits = append(in.edits, edit{at: at, text: text})
}

// block makes a block report its work, if it may repeat or does much. Otherwise it returns the work, for its parent to report.
func (in *instrumenter) block(list *parse.ListNode, depth int, repeats bool) work {
	const commandsPerStep, smallText = 16, 256
	var w work
	if in.isTooDeep = in.isTooDeep || depth > maxBlockDepth; list == nil || in.isTooDeep {
		return w
	}
	branch := func(b *parse.BranchNode) {
		in.pipe(b.Pipe, &w)
		for _, inner := range []work{in.block(b.List, depth+1, b.NodeType == parse.NodeRange), in.block(b.ElseList, depth+1, false)} {
			w = work{w.commands + inner.commands, w.bytes + inner.bytes, w.readsAPIs || inner.readsAPIs}
		}
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			w.bytes += len(n.Text)
		case *parse.ActionNode:
			in.pipe(n.Pipe, &w)
			if len(n.Pipe.Decl) == 0 && !endsInSpentText(n.Pipe) {
				// A pipeline may end in a bar.
				end := in.end(int(n.Pos), "")
				if !strings.HasSuffix(strings.TrimSpace(in.text[n.Pos:end]), "|") {
					in.insert(end, " |")
				}
				in.insert(end, " "+fnMeasure)
			}
		case *parse.TemplateNode:
			in.pipe(n.Pipe, &w)
		case *parse.IfNode:
			branch(&n.BranchNode)
		case *parse.WithNode:
			branch(&n.BranchNode)
		case *parse.RangeNode:
			branch(&n.BranchNode)
		}
	}
	// The block of an "else if" starts inside that action, where nothing can be inserted.
	at := int(list.Pos)
	isChained := !repeats && !strings.HasSuffix(strings.TrimRight(in.text[:at], " \t\r\n"), "}}")
	if isChained || !repeats && w.bytes < smallText && !w.readsAPIs {
		return w
	}
	in.insert(at, fmt.Sprintf("{{- %s %d %d %t}}", fnStep, 1+w.commands/commandsPerStep, w.bytes, w.readsAPIs))
	return work{}
}

func (in *instrumenter) pipe(p *parse.PipeNode, w *work) {
	if p == nil {
		return
	}
	for i, command := range p.Cmds {
		w.commands++
		input := command.Args[len(command.Args)-1]
		if i > 0 {
			input = p.Cmds[i-1].Args[0]
		}
		in.call(command, i > 0, input)
		for j, arg := range command.Args {
			in.operand(arg, j == 0, w)
		}
	}
}

func (in *instrumenter) operand(arg parse.Node, isCalled bool, w *work) {
	if fields := fieldsOf(arg); slices.Contains(fields, "APIVersions") && (!isCalled || !asksForAPI(fields)) {
		w.readsAPIs = true
	}
	switch n := arg.(type) {
	case *parse.PipeNode:
		in.pipe(n, w)
	case *parse.ChainNode:
		in.operand(n.Node, false, w)
	case *parse.IdentifierNode:
		if n.Ident == "uuidv4" {
			in.edits = append(in.edits, edit{int(n.Pos), len(n.Ident), fmt.Sprintf("(%s %q %q)", fnRandom, n.Ident, in.site(n))})
		}
	}
}

// call rewrites a command for the function that it calls. The input is its last argument, or what is piped into it.
func (in *instrumenter) call(command *parse.CommandNode, isPiped bool, input parse.Node) {
	if asksForAPI(fieldsOf(command.Args[0])) {
		in.pass(command, isPiped, fnAsk, 1)
		return
	}
	function, ok := command.Args[0].(*parse.IdentifierNode)
	if !ok {
		if copiesFiles(fieldsOf(command.Args[0]), isPiped || len(command.Args) > 1) {
			in.insert(in.end(int(command.Pos), "|"), " | "+fnMeasure+" ")
		}
		return
	}
	rename := func(to string) { in.edits = append(in.edits, edit{int(function.Pos), len(function.Ident), to}) }
	switch function.Ident {
	case "tpl":
		in.pass(command, isPiped, fnTpl, 1)
	case "fromYaml", "fromYamlArray", "fromJson", "fromJsonArray":
		in.pass(command, isPiped, fnYAML, 1)
	case "toYaml", "mustToYaml", "toYamlPretty", "toJson", "mustToJson", "toToml", "mustToToml", "fromToml":
		in.pass(command, isPiped, fnMeasure, 1)
	case "eq", "ne":
		// The error for two maps prints them, and a map may hold itself.
		if !slices.ContainsFunc(command.Args, isConstant) || len(command.Args) > 3 {
			in.pass(command, isPiped, fnMeasure, len(command.Args))
		}
	case "required":
		rename(fnRequired + " " + strconv.Quote(strings.Join(fieldsOf(input), ".")))
	default:
		if isRandom(function.Ident) {
			rename(fmt.Sprintf("%s %q %q", fnRandom, function.Ident, in.site(function)))
		}
	}
}

// pass sends the first arguments of a command through a function.
func (in *instrumenter) pass(command *parse.CommandNode, isPiped bool, function string, count int) {
	if isPiped && len(command.Args) <= count {
		in.insert(int(command.Pos), function+" | ")
	}
	const operandEnds = " \t\r\n|"
	at := in.end(int(command.Pos), operandEnds)
	for range min(count, len(command.Args)-1) {
		start := len(in.text) - len(strings.TrimLeft(in.text[at:], " \t\r\n"))
		at = in.end(start, operandEnds)
		in.insert(start, "("+function+" ")
		in.insert(at, ")")
	}
}

// end returns the place of the first of stops that is outside quotes and parentheses, or else the end of the pipeline.
// The parser's nodes know only where they start.
func (in *instrumenter) end(at int, stops string) int {
	for depth := 0; at < len(in.text); at++ {
		switch c, rest := in.text[at], in.text[at+1:]; {
		case c == '"' || c == '\'' || c == '`':
			for at++; at < len(in.text) && in.text[at] != c; at++ {
				if in.text[at] == '\\' && c != '`' {
					at++
				}
			}
		case c == '(':
			depth++
		case depth > 0:
			if c == ')' {
				depth--
			}
		case c == ')' || c == '}' || strings.IndexByte(stops, c) >= 0 || c <= ' ' && strings.HasPrefix(rest, "-}}"):
			return at
		}
	}
	return len(in.text)
}

// site names a call by the text around it on its line, so that it keeps its name when other lines come and go.
func (in *instrumenter) site(n parse.Node) string {
	const reach, length = 200, 12
	at := int(n.Position())
	before := in.text[max(0, at-reach):at]
	after, _, _ := strings.Cut(in.text[at:min(len(in.text), at+reach)], "\n")
	return digest(strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:] + after))[:length]
}

// endsInSpentText reports whether a pipeline ends in one of the commonest functions that make a text, and so spend its size.
func endsInSpentText(p *parse.PipeNode) bool {
	function, ok := p.Cmds[len(p.Cmds)-1].Args[0].(*parse.IdentifierNode)
	return ok && slices.Contains([]string{"indent", "nindent", "quote", "printf", "trim", "trimSuffix"}, function.Ident)
}

// fieldsOf returns the names in an operand such as .Values.a or $root.Values.a.
func fieldsOf(operand parse.Node) []string {
	switch n := operand.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	case *parse.ChainNode:
		return n.Field
	}
	return nil
}

func asksForAPI(fields []string) bool {
	return slices.Equal(fields[max(0, len(fields)-2):], []string{"APIVersions", "Has"})
}

// copiesFiles reports whether an operand calls a method of .Files that returns a copy of their text.
func copiesFiles(fields []string, hasArguments bool) bool {
	if len(fields) == 0 {
		return false
	}
	method := fields[len(fields)-1]
	return method == "AsConfig" || method == "AsSecrets" || hasArguments && (method == "Get" || method == "Lines")
}

func isConstant(n parse.Node) bool {
	return slices.Contains([]parse.NodeType{parse.NodeString, parse.NodeNumber, parse.NodeBool, parse.NodeNil}, n.Type())
}
