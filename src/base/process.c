#include "base/process.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLIS = 20, READ_SIZE = 4096 };

/* Gives 0 or an errno. */
static int choose_descriptors(posix_spawn_file_actions_t *actions, int output)
{
    int problem = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (!problem)
        problem = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!problem)
        problem =
            posix_spawn_file_actions_addopen(actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    return problem ? problem : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

static Status start(const char *const *arguments, int output, pid_t *child, Error *error)
{
    /* This thread may block all signals, and the program must not inherit that. In a session of its
     * own, it fails at once where it would wait for the terminal. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int problem = choose_descriptors(&actions, output);
    if (!problem)
        problem = posix_spawnp(child, *arguments, &actions, &attributes, (char *const *)arguments,
                               environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!problem) return STATUS_OK;
    return FAIL(error, problem == ENOENT ? ERROR_PATH_NOT_FOUND : ERROR_IO_ERROR,
                "cannot run %s: %s", *arguments, strerror(problem));
}

static Status collect(Runtime *runtime, const char *name, int input, Buffer *out, Error *error)
{
    for (;;) {
        TRY(runtime_check_canceled(runtime, error));
        if (poll(&(struct pollfd){input, POLLIN}, 1, POLL_MILLIS) <= 0) continue;
        char bytes[READ_SIZE];
        const ssize_t size = read(input, bytes, sizeof bytes);
        if (size == 0) return STATUS_OK;
        if (size < 0 && errno != EINTR)
            return FAIL(error, ERROR_IO_ERROR, "cannot read from %s: %s", name, strerror(errno));
        if (size > 0) buffer_append(out, bytes, (size_t)size);
        TRY(buffer_check(out, error));
        if (out->length > PROCESS_MOST_OUTPUT)
            return FAIL(error, ERROR_LIMIT_EXCEEDED, "%s printed more than %d MB", name,
                        PROCESS_MOST_OUTPUT >> 20);
    }
}

/* A program may close its output long before it ends. */
static Status await_end(Runtime *runtime, pid_t child, int *ending, Error *error)
{
    /* Where the application ignores SIGCHLD, the wait fails, and only the output can tell. */
    for (int millis = 1; waitpid(child, ending, WNOHANG) == 0;
         millis = MIN(2 * millis, POLL_MILLIS)) {
        TRY(runtime_check_canceled(runtime, error));
        poll(NULL, 0, millis);
    }
    return STATUS_OK;
}

static Status follow(Runtime *runtime, const char *name, pid_t child, int input, Buffer *out,
                     Error *error)
{
    int ending = 0;
    if (collect(runtime, name, input, out, error) != STATUS_OK ||
        await_end(runtime, child, &ending, error) != STATUS_OK) {
        kill(-child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        return STATUS_FAILED;
    }
    if (WIFSIGNALED(ending))
        return FAIL(error, ERROR_IO_ERROR, "%s was ended by signal %d", name, WTERMSIG(ending));
    if (WEXITSTATUS(ending) == 0) return STATUS_OK;
    return FAIL(error, ERROR_IO_ERROR, "%s failed with status %d", name, WEXITSTATUS(ending));
}

Status process_run(Runtime *runtime, const char *const *arguments, Arena *arena, Text *output,
                   Error *error)
{
    Buffer *printed = buffer_create(arena, error);
    NEED(printed);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, ERROR_IO_ERROR, "cannot run %s: %s", *arguments, strerror(errno));
    pid_t child;
    Status status = start(arguments, ends[1], &child, error);
    close(ends[1]);
    if (status == STATUS_OK) status = follow(runtime, *arguments, child, ends[0], printed, error);
    close(ends[0]);
    TRY(status);
    *output = (Text){arena_text(arena, buffer_text(printed), error), printed->length};
    return output->data ? STATUS_OK : STATUS_FAILED;
}
