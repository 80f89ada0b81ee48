package live

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// sight says whether a snapshot can tell if an object exists.
type sight int

const (
	unread sight = iota
	seen
	denied
	// excluded is outside the namespaces that the user gave.
	excluded
)

// collection is a kind in a namespace, or in all if that is "".
type collection struct{ kind, namespace string }

// snapshot is the objects that are in sight.
type snapshot struct {
	objects     map[flux.Ref]*object
	collections map[collection]sight
	// served has the API version of each kind that the cluster has.
	served map[string]schema.GroupVersionResource
	// only, unless empty, has the namespaces that the user gave.
	only []string
}

func (s *snapshot) sight(ref flux.Ref) sight {
	switch {
	case len(s.only) > 0 && !slices.Contains(s.only, ref.Namespace):
		return excluded
	case s.collections[collection{ref.Kind, ""}] == seen:
		return seen
	}
	return s.collections[collection{ref.Kind, ref.Namespace}]
}

// view lists Flux's objects, and then follows their changes. Its requests do not grow with the number of objects.
type view struct {
	client *Client
	kinds  []string
	// namespaces are read one by one if fixed is set, and for a kind that may not be listed in all.
	namespaces []string
	fixed      bool

	*snapshot
	readAt time.Time
	// changed says that the snapshot has events of several watches, which have no common order.
	changed bool
	// broken says that a watch has ended or was refused, so that only reading again shows more.
	broken bool
	events chan watch.Event
	stop   context.CancelFunc
}

// widen makes the next reading cover the collections of refs.
func (v *view) widen(refs []flux.Ref) {
	for _, ref := range refs {
		if !slices.Contains(v.kinds, ref.Kind) {
			v.kinds = append(v.kinds, ref.Kind)
		}
		if !slices.Contains(v.namespaces, ref.Namespace) {
			v.namespaces = append(v.namespaces, ref.Namespace)
		}
	}
}

// read replaces the snapshot, and starts to watch from there. After an error the old snapshot stays.
func (v *view) read(ctx context.Context) error {
	v.close()
	ctx, v.stop = context.WithCancel(ctx)
	v.events, v.broken = make(chan watch.Event), true
	s := &snapshot{objects: map[flux.Ref]*object{}, collections: map[collection]sight{}, served: map[string]schema.GroupVersionResource{}}
	if v.fixed {
		s.only = v.namespaces
	}
	for _, kind := range v.kinds {
		if !v.fixed {
			if err := v.readInto(ctx, s, collection{kind, ""}); err != nil {
				return err
			}
		}
		if s.collections[collection{kind, ""}] == seen {
			continue
		}
		for _, namespace := range v.namespaces {
			if err := v.readInto(ctx, s, collection{kind, namespace}); err != nil {
				return err
			}
		}
	}
	v.snapshot, v.readAt, v.changed, v.broken = s, time.Now(), false, false
	return nil
}

func (v *view) readInto(ctx context.Context, s *snapshot, c collection) error {
	// Nothing interrupts a kubeconfig's exec plugin, as when it waits for a login.
	l, err := memo.Abandonable(ctx, func() (listing, error) { return v.client.list(ctx, c.kind, c.namespace) })
	switch {
	case apierrors.IsForbidden(err):
		s.collections[c] = denied
		return nil
	case apierrors.IsNotFound(err):
		s.collections[c] = seen
		return nil
	case err != nil:
		return err
	}
	s.collections[c], s.served[c.kind] = seen, l.resource
	for _, o := range l.objects {
		s.objects[o.ref()] = o
	}
	go v.client.watch(ctx, l, c.namespace, v.events)
	return nil
}

// advance applies the events of that long a time.
func (v *view) advance(ctx context.Context, d time.Duration) {
	for end := time.After(d); ; {
		select {
		case e := <-v.events:
			v.apply(e)
		case <-end:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (v *view) apply(e watch.Event) {
	document, ok := e.Object.(json.Marshaler)
	if !ok || e.Type == watch.Error {
		v.broken = true
		return
	}
	switch o, err := decode(document); {
	case err != nil:
		v.broken = true // The next reading reports it.
	case e.Type == watch.Deleted:
		delete(v.objects, o.ref())
	default:
		v.objects[o.ref()] = o
	}
	v.changed = true
}

func (v *view) close() {
	if v.stop != nil {
		v.stop()
	}
}
