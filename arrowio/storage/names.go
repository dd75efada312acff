package storage

import (
	"fmt"
	"path/filepath"
	"strings"
)

// AssignNames completes a listing: it gives each file its Name, and tells repeated files apart.
func AssignNames(files []File) {
	numberVariants(files)
	common, seen := len(commonFolder(files)), make(map[string]int, len(files))
	for i, f := range files {
		files[i].Name, files[i].repeat = f.Path[common:], seen[f.Path]
		seen[f.Path]++
		if !f.Remote() {
			files[i].inspected = &inspectedBytes{modified: f.modified}
		}
	}
}

// numberVariants numbers the URLs that differ only in what their Paths leave out, as ?id=1 and ?id=2 do.
func numberVariants(files []File) {
	type variant struct{ path, location string }
	numbers, counts := map[variant]int{}, map[string]int{}
	for i, f := range files {
		if f.object == nil {
			continue
		}
		v := variant{f.Path, f.Location()}
		if numbers[v] == 0 {
			counts[f.Path]++
			numbers[v] = counts[f.Path]
		}
		if numbers[v] > 1 {
			files[i].Path = fmt.Sprintf("%s#%d", f.Path, numbers[v])
		}
	}
}

// commonFolder returns the deepest folder that holds all the files, with its final slash.
func commonFolder(files []File) string {
	folder, _ := filepath.Split(files[0].Path)
	for _, f := range files {
		for !strings.HasPrefix(f.Path, folder) {
			folder, _ = filepath.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	return folder
}
