package write

import (
	"errors"
	"syscall"

	"headrace/arrowio/storage/fileset"
	"headrace/core"
)

// explain words an error of the folder's or the file system's. Others pass as they are.
func (f *Files) explain(s *core.Scope, err error) error {
	var errno syscall.Errno
	switch {
	case errors.As(err, new(*core.Error)):
		return err
	case errors.As(err, new(fileset.OccupiedError)):
		return core.Errorf(core.PlanError, "%s: %s.", s.Node.Name, err)
	case !errors.As(err, &errno):
		return core.Errorf(core.DataError, "%s: %s cannot be written: %s.", s.Node.Name, f.spec.Folder, err)
	}
	cure := "Use a folder on another disk"
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		cure = "Free some space or use another disk, and write it again with overwrite=True"
	case syscall.ENOTDIR, syscall.EEXIST:
		cure = "The files go into a folder, and a file is in its way. Use another path"
	case syscall.ENOENT:
		cure = "Something removed it meanwhile. Write it again"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		cure = "Give this user the right to write there, or use another folder"
	case syscall.ENOLCK, syscall.ENOSYS, syscall.EOPNOTSUPP:
		cure = "Its file system must support locks. Mount it with them, or use another disk"
	}
	failure := core.Errorf(core.DataError, "%s: %s cannot be written: %s. %s.", s.Node.Name, f.spec.Folder, errno, cure)
	failure.Outage = true
	return failure
}
