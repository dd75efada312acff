package storage

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// UserCache returns where this user keeps one thing that was learnt of a file, or "" if nowhere.
// kind names the folder, and subject tells apart the things of that kind.
func UserCache(kind string, file File, subject string) string {
	root := os.Getenv("HEADRACE_CACHE_DIR")
	if root == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		root = filepath.Join(home, "headrace")
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(file.Identity()+"\x00"+subject)))
	return filepath.Join(root, kind, name[:2], name[2:32]+".json")
}
