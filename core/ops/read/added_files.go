package read

import "headrace/core/state"

// DropFiles implements core.FileKeeper.
func (f *Files) DropFiles(added []state.Span) { f.files = state.Without(f.files, added) }

// DropFiles implements core.FileKeeper.
func (l *ListFiles) DropFiles(added []state.Span) { l.files = state.Without(l.files, added) }

// DropFiles implements core.FileKeeper.
func (r *ClassFolder) DropFiles(added []state.Span) {
	folder := *r.folder
	folder.Files, folder.Labels = state.Without(folder.Files, added), state.Without(folder.Labels, added)
	r.folder = &folder
}

// DropFiles implements core.FileKeeper.
func (r *Megatron) DropFiles(added []state.Span) { r.listed = state.Without(r.listed, added) }
