package classfolder

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// tree makes files that hold their own names.
func tree(t *testing.T, names ...string) string {
	root := t.TempDir()
	for _, name := range names {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(name), 0o600))
	}
	return root
}

func read(t *testing.T, f *Folder, rows ...int) (records formattest.Records) {
	var account mem.Account
	f.Read(t.Context(), &account, rows, &records)
	require.Zero(t, account.Used())
	return records
}

func TestOrderAndLabelsFollowSortedFolders(t *testing.T) {
	root := tree(t, "a/z.jpg", "a/b/c/1.png", "a/b-2/1.png", "a/b/IMG.JPG", "a-1/_DSC1.jpeg", "B/1.webp", "_empty/notes.txt",
		"cover.jpg", ".ipynb_checkpoints/x.jpg", "__MACOSX/a/x.jpg", "a/.ipynb_checkpoints/x.jpg", "a/._z.jpg", "a/.DS_Store", "a/Thumbs.db")
	require.NoError(t, os.Symlink("B", filepath.Join(root, "linked")))
	require.NoError(t, os.Symlink("..", filepath.Join(root, "a/loop")))
	f, err := List(Images, root+"/", storage.DefaultLimit)
	require.NoError(t, err)
	var names []string
	for _, file := range f.Files {
		names = append(names, file.Name)
	}
	assert.Equal(t, []string{"B", "_empty", "a", "a-1", "linked"}, f.Classes)
	assert.Equal(t, []string{"B/1.webp", "a/z.jpg", "a/b/IMG.JPG", "a/b-2/1.png", "a/b/c/1.png", "a-1/_DSC1.jpeg", "linked/1.webp"}, names)
	assert.Equal(t, []int64{0, 2, 2, 2, 2, 3, 4}, f.Labels)
}

func TestAnUnreadableFileFailsInItsPlace(t *testing.T) {
	root := tree(t, "a/1.jpg", "a/2.jpg", "b/3.jpg", "b/5.jpg")
	require.NoError(t, os.Symlink("nothing", filepath.Join(root, "b/4.jpg")))
	require.NoError(t, os.Truncate(filepath.Join(root, "b/5.jpg"), int64(storage.DefaultLimit)+1))
	f, err := List(Images, root, storage.DefaultLimit)
	require.NoError(t, err)
	require.NoError(t, os.Remove(filepath.Join(root, "a/2.jpg")))

	records := read(t, f, 2, 1, 3, 0, 4)
	require.Len(t, records, 5)
	assert.Equal(t, map[string]any{"image": "b/3.jpg", "label": int64(1), "path": "b/3.jpg"}, records[0].Values)
	assert.Contains(t, records[1].Err, "was removed")
	assert.Contains(t, records[2].Err, "link to nothing")
	assert.Equal(t, map[string]any{"image": "a/1.jpg", "label": int64(0), "path": "a/1.jpg"}, records[3].Values)
	assert.Contains(t, records[4].Err, "raise max_record_bytes")
	assert.Empty(t, read(t, f))
}

func TestARootThatIsNoImageFolderGetsTheCure(t *testing.T) {
	for root, want := range map[string]string{
		tree(t, "1.jpg", "notes/a.txt"): "none in a class folder",
		tree(t, "a/1.gif"):              "has no images",
		tree(t) + "/missing":            "does not exist",
		tree(t, "1.jpg") + "/1.jpg":     "is not a folder",
		"ftp://host/images":             "ftp:// URLs cannot be read",
	} {
		_, err := List(Images, root, storage.DefaultLimit)
		assert.ErrorContains(t, err, want)
	}
}
