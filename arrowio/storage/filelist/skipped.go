package filelist

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Suffixes after which a data file's name is not the format's usual one, though its records belong to the dataset.
var (
	unfinishedSuffixes = []string{".part", ".partial", ".crdownload", ".download", ".incomplete", ".filepart", ".!qb", "_.gstmp"}
	compressedSuffixes = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".lzma", ".lz", ".lz4", ".br", ".snappy", ".sz", ".z", ".zip", ".7z"}
)

// checkSkipped returns an error if a folder's listing would lose data by leaving out some paths.
// One that only repeats a listed file, in any packing, loses none. The listed paths are sorted.
func checkSkipped(skipped, listed []string, wanted func(name string) bool) error {
	slices.Sort(skipped)
	isListed := func(file string) bool {
		has := func(suffix string) bool {
			_, found := slices.BinarySearch(listed, file+suffix)
			return found
		}
		return has("") || slices.ContainsFunc(compressedSuffixes, has)
	}
	suffixes := slices.Concat(unfinishedSuffixes, compressedSuffixes)
	for _, file := range skipped {
		if folder, ok := strings.CutSuffix(file, "/"+UnfinishedName); ok {
			return errUnfinished(folder)
		}
		// aria2 writes into the file's own name, and keeps this one beside it until it has finished.
		if stem, ok := strings.CutSuffix(file, ".aria2"); ok && wanted(path.Base(stem)) {
			return fmt.Errorf("%s is an unfinished download, as %s shows. Finish it, or delete both", stem, path.Base(file))
		}
		for _, suffix := range suffixes {
			stem := file[:max(len(file)-len(suffix), 0)]
			if !strings.EqualFold(file[len(stem):], suffix) || !wanted(path.Base(stem)) || isListed(stem) {
				continue
			} else if slices.Contains(unfinishedSuffixes, suffix) {
				return fmt.Errorf("%s is an unfinished download. Finish it, or give a pattern such as *%s to go without it", file, path.Ext(stem))
			}
			return fmt.Errorf("%s is data in a packing that cannot be read. Unpack it, or give a pattern such as *%s to go without it", file, path.Ext(stem))
		}
	}
	return nil
}
