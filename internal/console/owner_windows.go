package console

import (
	"io/fs"
	"os"
)

// keepOwner does nothing here, where a new file has the access rights of its folder.
func keepOwner(*os.File, fs.FileInfo) {}
