package vulkan

import "golang.org/x/sys/windows"

func findEntryPoint() (uintptr, error) {
	// Drivers install the loader in System32. No other folder is searched, least of all the current one.
	procedure := windows.NewLazySystemDLL("vulkan-1.dll").NewProc(entryPoint)
	if err := procedure.Find(); err != nil {
		return 0, err
	}
	return procedure.Addr(), nil
}
