/* An LD_PRELOAD library in which flock fails as it does in Android's FUSE daemon. */
#include <errno.h>

int flock(int descriptor, int operation) {
    (void)descriptor;
    (void)operation;
    errno = ENOSYS;
    return -1;
}
