package folder

import "golang.org/x/sys/windows"

// freeSpace returns the bytes that dir can still take, or plenty if that is not known.
func freeSpace(dir string) int64 {
	var free uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, nil, nil) != nil {
		return plenty
	}
	return int64(min(free, plenty))
}
