package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// largestFile is several times the size of any published tokenizer.
const largestFile = 256 << 20

var errTooLarge = fmt.Errorf("it has more than %d MiB, so it cannot be a tokenizer", largestFile>>20)

// files has the contents of a tokenizer.json and, if its folder was named, of the files that transformers reads with it.
type files struct{ tokenizer, config, specialTokens, addedTokens []byte }

const convert = "pass transformers.AutoTokenizer.from_pretrained(...) of it, or write a tokenizer.json with that object's save_pretrained()"

func readFiles(path string) (found files, _ error) {
	info, err := os.Stat(path)
	switch {
	case strings.Contains(path, "://"): // It is not shown, since it may hold a secret.
		return found, errors.New("a tokenizer cannot be read from a URL; download it, and pass its path")
	case errors.Is(err, fs.ErrNotExist):
		return found, fmt.Errorf("there is no file or folder %.200q. Give the path of a tokenizer.json or of its folder. "+
			"For a model on the Hugging Face Hub, pass transformers.AutoTokenizer.from_pretrained(name)", path)
	case err != nil:
		return found, fmt.Errorf("the tokenizer cannot be read: %w", errors.Unwrap(err))
	case !info.IsDir():
		found.tokenizer, err = readFile(path)
		return found, err
	}
	for name, contents := range map[string]*[]byte{
		"tokenizer.json": &found.tokenizer, "tokenizer_config.json": &found.config,
		"special_tokens_map.json": &found.specialTokens, "added_tokens.json": &found.addedTokens,
	} {
		if *contents, err = readFile(filepath.Join(path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	if found.tokenizer == nil {
		return found, errNoTokenizerIn(path)
	}
	return found, nil
}

func errNoTokenizerIn(folder string) error {
	for _, name := range []string{"vocab.txt", "vocab.json", "spiece.model", "tokenizer.model", "sentencepiece.bpe.model", "tekken.json"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return fmt.Errorf("the folder %s has %s, but no tokenizer.json; %s", folder, name, convert)
		}
	}
	return fmt.Errorf("the folder %s has no tokenizer.json; give the one that a tokenizer's save_pretrained() wrote", folder)
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // A pipe may never end, and cannot be read again in another process.
		return nil, fmt.Errorf("%s is not a regular file; give the path of a tokenizer.json or of its folder", path)
	case info.Size() > largestFile:
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	text, err := os.ReadFile(path)
	return withoutByteOrderMark(text), err
}

func (f *files) load() (*Tokenizer, error) {
	s, err := parseSettings(f)
	if err != nil {
		return nil, err
	}
	return parse(f.tokenizer, s)
}
