package remedy

func filtered() bool { return false }
