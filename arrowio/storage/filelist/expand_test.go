package filelist

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
)

// tree makes files that hold their own names, and links written "name->target", in a new working folder.
func tree(t *testing.T, names ...string) string {
	root := t.TempDir()
	t.Chdir(root)
	for _, name := range names {
		name, target, isLink := strings.Cut(name, "->")
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte(name), 0o600))
		}
	}
	return root
}

func isTar(name string) bool { return strings.HasSuffix(name, ".tar") }

func names(t *testing.T, wanted func(string) bool, patterns ...string) string {
	files, err := Expand(patterns, wanted)
	require.NoError(t, err)
	var out []string
	for _, f := range files {
		out = append(out, f.Name)
	}
	return strings.Join(out, " ")
}

func TestPatternsMatchInOrder(t *testing.T) {
	root := tree(t, "d/a-08.tar", "d/a-09.tar", "d/a-10.tar", "d/n/9.tar", "d/n/10.tar", "d/n/deep/x.tar", "d/.h.tar", "d/.git/y.tar",
		"d/_SUCCESS", "d/notes.txt", "e[1]/b*.tar", "e[1]/bb.tar", "f/{a,b}.tar", "f/a b.tar", "link->d/n")
	t.Setenv("HOME", root)
	for pattern, want := range map[string]string{
		"d/notes.txt":                     "notes.txt",
		"d/*.tar":                         "a-08.tar a-09.tar a-10.tar",
		"d/*":                             "a-08.tar a-09.tar a-10.tar n/10.tar n/9.tar n/deep/x.tar notes.txt",
		"d/.*.tar":                        ".h.tar",
		"d/a-0[!8].ta?":                   "a-09.tar",
		"d/":                              "a-08.tar a-09.tar a-10.tar n/10.tar n/9.tar n/deep/x.tar",
		"d/n/**":                          "10.tar 9.tar deep/x.tar",
		"d/**/?.tar":                      "9.tar deep/x.tar",
		"d/**/deep/*.tar":                 "x.tar",
		"d/**/9.tar":                      "9.tar",
		"d/a-{08..10}.tar":                "a-08.tar a-09.tar a-10.tar",
		"d/n/{9..10}.tar":                 "9.tar 10.tar",
		"d/{n/deep/*,a-{10,08}}.tar":      "n/deep/x.tar a-10.tar a-08.tar",
		"e[1]/b*.tar":                     "b*.tar",
		"e[1]/*.tar":                      "b*.tar bb.tar",
		"f/{a,b}.tar":                     "{a,b}.tar",
		"~/d/n/*.tar":                     "10.tar 9.tar",
		"link/../notes.txt":               "notes.txt",
		"file://" + root + "/f/a%20b.tar": "a b.tar",
	} {
		assert.Equal(t, want, names(t, isTar, pattern), pattern)
	}
	assert.Equal(t, "n/9.tar a-08.tar n/9.tar", names(t, nil, "d/n/9.tar", "d/*8.tar", "d/n/9.tar"))
}

func TestFilesHaveAbsolutePathsAndSizes(t *testing.T) {
	root := tree(t, "ab/x.tar", "abc/y.tar")
	files, err := Expand([]string{"ab/x.tar", "abc"}, nil)
	require.NoError(t, err)
	for i := range files {
		files[i] = storage.File{Path: files[i].Path, Name: files[i].Name, Size: files[i].Size}
	}
	assert.Equal(t, []storage.File{{Path: root + "/ab/x.tar", Name: "ab/x.tar", Size: 8}, {Path: root + "/abc/y.tar", Name: "abc/y.tar", Size: 9}}, files)
}

func TestAFolderLeavesOutBookkeeping(t *testing.T) {
	tree(t, "d/_SUCCESS", "d/a.crc", "d/.a", "d/_temporary/a", "d/__MACOSX/a", "d/_train.tar", "d/_day=3/part")
	assert.Equal(t, "_day=3/part _train.tar", names(t, nil, "d"))
}

func TestLinksAreFollowedWithoutLooping(t *testing.T) {
	tree(t, "d/a.tar", "other/b.tar", "d/in->../other", "other/back->../d", "d/self->.", "d/c.tar->a.tar", "d/gone.tar->nothing")
	for _, pattern := range []string{"d", "d/**/*.tar"} {
		assert.Equal(t, "a.tar c.tar gone.tar in/b.tar", names(t, isTar, pattern))
	}
	assert.Equal(t, "a.tar", names(t, isTar, "d/**/a.tar"))
}

func TestAListingThatFindsNothingSaysWhy(t *testing.T) {
	tree(t, "d/a-0.tar", "d/a-1.tar", "text/a.txt", "empty/.keep", "pipes/.keep")
	require.NoError(t, syscall.Mkfifo("pipes/p.tar", 0o600))
	for pattern, want := range map[string]string{
		"":                         "is empty",
		"d/b.tar":                  "holds a-0.tar, a-1.tar",
		"d/*.tgz":                  "no file matches d/*.tgz",
		"d/[":                      "no file matches",
		"d/a-{0..99999999999}.tar": "d/a-2.tar does not exist",
		"text":                     "text/**/*.txt",
		"empty":                    "no data files",
		"pipes":                    "not a regular file",
		"pipes/*":                  "not a regular file",
		"pipes/p.tar":              "not a regular file",
		"ftp://host/a?key=secret":  "ftp:// URLs cannot be read",
	} {
		_, err := Expand([]string{pattern}, isTar)
		require.ErrorContains(t, err, want, pattern)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestBracesExpandAsInAShell(t *testing.T) {
	for pattern, want := range map[string]string{
		"{1..3}": "1 2 3", "{3..1}": "3 2 1", "{0..10..5}": "0 5 10", "{098..100}": "098 099 100", "{a,b}{1,2}": "a1 a2 b1 b2",
		"x{,y}": "x xy", "{a}": "{a}", "{a,b": "{a,b", "{{a,b}}": "{a} {b}", "{1..}": "{1..}",
	} {
		assert.Equal(t, want, strings.Join(slices.Collect(expandBraces(pattern)), " "), pattern)
	}
}

func FuzzBraces(f *testing.F) {
	f.Add("a{0..3}{b,{c,d}}")
	f.Add("{{,}{9..01..2}")
	f.Fuzz(func(t *testing.T, pattern string) {
		seen := 0
		for member := range expandBraces(pattern) {
			require.LessOrEqual(t, len(member), len(pattern))
			if seen++; seen == 100 {
				break
			}
		}
		require.Positive(t, seen)
	})
}
