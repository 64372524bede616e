/* measure.c: runs a command, and writes its seconds and its peak resident kilobytes to a file.
 *
 * Linux starts a child's peak at the size of the process that forked it. Python is several times
 * larger than silt on a small table, so this small program does the forking. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int fail(const char *subject)
{
    perror(subject);
    return 1;
}

int main(int argument_count, char **arguments)
{
    if (argument_count < 3) {
        fputs("Usage: measure REPORT PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }
    const double started_at = steady_seconds();
    const pid_t child = fork();
    if (child < 0) return fail("fork");
    if (child == 0) {
        execvp(arguments[2], arguments + 2);
        _exit(fail(arguments[2]));
    }
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0) return fail("wait4");
    const double seconds = steady_seconds() - started_at;

    FILE *report = fopen(arguments[1], "w");
    if (!report) return fail(arguments[1]);
    fprintf(report, "%.6f %ld\n", seconds, usage.ru_maxrss);
    if (fclose(report) != 0) return fail(arguments[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
