/* An LD_PRELOAD library that injects the fault named in $FAULT while the file $FAULT_TRIGGER exists:
 *   crash N      kills the process at the Nth fsync or unlink of the storage thread
 *   full         makes fsync fail with ENOSPC
 *   panic NAME   makes one clock_gettime fail on the thread called NAME, which panics in Rust's standard library
 *   spawn        makes pthread_create fail on the simulation thread */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Returns the text after `kind` in $FAULT, or NULL if that fault is not active. */
static const char *find_active_fault(const char *kind) {
    const char *fault = getenv("FAULT");
    if (!fault || strncmp(fault, kind, strlen(kind)) != 0) return NULL;
    return access(getenv("FAULT_TRIGGER"), F_OK) == 0 ? fault + strlen(kind) : NULL;
}

static int is_thread(const char *expected_name) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, expected_name) == 0;
}

static void count_crash_point(void) {
    static int point_count;
    const char *point = find_active_fault("crash ");
    if (point && is_thread("storage") && ++point_count == atoi(point)) raise(SIGKILL);
}

int fsync(int descriptor) {
    (void)descriptor;
    count_crash_point();
    if (!find_active_fault("full")) return 0;
    errno = ENOSPC;
    return -1;
}

int unlink(const char *path) {
    count_crash_point();
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "unlink"))(path);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int has_failed;
    const char *thread_name = has_failed ? NULL : find_active_fault("panic ");
    if (!thread_name || !is_thread(thread_name)) return syscall(SYS_clock_gettime, clock, time);
    has_failed = 1;
    errno = EINVAL;
    return -1;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    if (find_active_fault("spawn") && is_thread("simulation")) return EAGAIN;
    return ((__typeof__(&pthread_create))dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, start, argument);
}
