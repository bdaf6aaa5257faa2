package checkpoint

// setLock is F_OFD_SETLK of <sys/fcntl.h>.
const setLock = 90
