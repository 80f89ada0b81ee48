package rig

// WithBinary returns the workspace with another program in the place of fluxpack.
func (w Workspace) WithBinary(path string) Workspace {
	with := *w.rig
	with.fluxpack = path
	w.rig = &with
	return w
}
