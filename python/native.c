/* native.c: the module silt._native, a thin layer over silt.h. _native.pyi describes it.
 *
 * Every call that may wait lets go of the GIL, since the statement's thread may need it to pull
 * rows out of a Python object. The Python layer keeps two threads from using one session. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <pthread.h>
#include <silt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STREAM_CAPSULE "arrow_array_stream"
#define SCHEMA_CAPSULE "arrow_schema"
#define ARRAY_CAPSULE "arrow_array"

typedef struct Warning {
    struct Warning *next;
    char message[];
} Warning;

typedef struct {
    PyObject base;
    SiltSession *session; /* NULL once it is closed. */
    pid_t owner;          /* A child has none of its threads, and must leave its files alone. */
    PyObject *on_wait;
    unsigned long handler_thread; /* The one that is in handle_wait, or 0. */
    pthread_mutex_t mutex;        /* For `warnings`, the newest first. */
    Warning *warnings;
} Session;

typedef struct {
    PyObject base;
    Session *session;
    struct ArrowArrayStream stream;
} Stream;

static PyObject *failure_type, *stream_type;

static void *fail(bool is_conflict, const char *error_class, const char *message, const char *hint,
                  Py_ssize_t position)
{
    PyObject *details =
        Py_BuildValue("NsNNn", PyBool_FromLong(is_conflict), error_class,
                      PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"),
                      PyUnicode_DecodeUTF8(hint, (Py_ssize_t)strlen(hint), "replace"), position);
    if (details) PyErr_SetObject(failure_type, details);
    Py_XDECREF(details);
    return NULL;
}

static bool check_process(const Session *self)
{
    return self->owner == getpid() ||
           fail(false, "CONNECTION_OF_PARENT", "this belongs to the process that forked this one",
                "Connect again in the child.", -1);
}

static bool check_not_in_handler(const Session *self)
{
    return self->handler_thread != PyThread_get_thread_ident() ||
           fail(false, "SESSION_BUSY", "a handler cannot use the connection that it interrupts",
                "Raise an exception there instead, which cancels the statement.", -1);
}

static bool check_open(const Session *self)
{
    return check_process(self) && check_not_in_handler(self) &&
           (self->session || fail(false, "CONNECTION_CLOSED", "the connection is closed", "", -1));
}

/* An exception that was raised while the call waited, such as KeyboardInterrupt, comes first. */
static bool check_status(const Session *self, SiltStatus status)
{
    if (PyErr_Occurred()) return false;
    const SiltSession *session = self->session;
    return status == SILT_OK ||
           fail(status == SILT_CONFLICT, silt_error_class(session), silt_error_message(session),
                silt_error_hint(session), silt_error_position(session));
}

static void keep_warning(void *context, const char *message)
{
    Session *self = context;
    Warning *warning = malloc(sizeof *warning + strlen(message) + 1);
    if (!warning) return;
    memcpy(warning->message, message, strlen(message) + 1);
    pthread_mutex_lock(&self->mutex);
    warning->next = self->warnings;
    self->warnings = warning;
    pthread_mutex_unlock(&self->mutex);
}

/* Runs on the waiting thread, where an exception stays set until its call returns. */
static bool handle_wait(void *context, double progress)
{
    Session *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    self->handler_thread = PyThread_get_thread_ident();
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0 && self->on_wait)
        Py_XDECREF(PyObject_CallFunction(self->on_wait, "d", progress));
    self->handler_thread = 0;
    const bool goes_on = !PyErr_Occurred();
    PyGILState_Release(state);
    return goes_on;
}

/* Streams */

static void free_schema(PyObject *capsule)
{
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE);
    if (schema->release) schema->release(schema);
    free(schema);
}

static void free_array(PyObject *capsule)
{
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    if (array->release) array->release(array);
    free(array);
}

static PyObject *new_capsule(size_t size, const char *name, PyCapsule_Destructor destructor)
{
    void *content = calloc(1, size);
    PyObject *capsule = content ? PyCapsule_New(content, name, destructor) : PyErr_NoMemory();
    if (!capsule) free(content);
    return capsule;
}

static PyObject *finish_stream_call(Stream *self, int code, PyObject *capsule)
{
    if (code && !PyErr_Occurred())
        fail(false, "", self->stream.get_last_error(&self->stream), "", -1);
    if (PyErr_Occurred()) Py_CLEAR(capsule);
    return capsule;
}

static PyObject *stream_schema(PyObject *object, PyObject *unused)
{
    Stream *self = (Stream *)object;
    PyObject *capsule = new_capsule(sizeof(struct ArrowSchema), SCHEMA_CAPSULE, free_schema);
    if (!capsule) return NULL;
    const int code =
        self->stream.get_schema(&self->stream, PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE));
    return finish_stream_call(self, code, capsule);
}

static PyObject *stream_next(PyObject *object, PyObject *unused)
{
    Stream *self = (Stream *)object;
    if (!check_process(self->session)) return NULL;
    PyObject *capsule = new_capsule(sizeof(struct ArrowArray), ARRAY_CAPSULE, free_array);
    if (!capsule) return NULL;
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    PyThreadState *thread = PyEval_SaveThread();
    const int code = self->stream.get_next(&self->stream, array);
    PyEval_RestoreThread(thread);
    capsule = finish_stream_call(self, code, capsule);
    if (!capsule || array->release) return capsule;
    Py_DECREF(capsule);
    Py_RETURN_NONE;
}

static void free_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static void stream_free(PyObject *object)
{
    Stream *self = (Stream *)object;
    if (self->stream.release && self->session->owner == getpid()) {
        PyThreadState *thread = PyEval_SaveThread();
        self->stream.release(&self->stream);
        PyEval_RestoreThread(thread);
    }
    Py_DECREF(self->session);
    free_object(object);
}

/* Sessions */

static PyObject *session_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    Session *self = (Session *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->owner = getpid();
    pthread_mutex_init(&self->mutex, NULL);
    if (!(self->session = silt_open())) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    silt_on_warning(self->session, keep_warning, self);
    silt_on_wait(self->session, handle_wait, self);
    return &self->base;
}

static void close_session(Session *self)
{
    SiltSession *session = self->session;
    self->session = NULL;
    if (self->owner != getpid()) return;
    PyThreadState *thread = PyEval_SaveThread();
    silt_close(session);
    PyEval_RestoreThread(thread);
}

static PyObject *session_close(PyObject *object, PyObject *unused)
{
    if (check_not_in_handler((Session *)object)) close_session((Session *)object);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static void session_free(PyObject *object)
{
    Session *self = (Session *)object;
    close_session(self);
    while (self->warnings) {
        Warning *warning = self->warnings;
        self->warnings = warning->next;
        free(warning);
    }
    Py_XDECREF(self->on_wait);
    free_object(object);
}

static PyObject *session_take_warnings(PyObject *object, PyObject *unused)
{
    Session *self = (Session *)object;
    PyObject *list = PyList_New(0);
    if (!list || self->owner != getpid()) return list;
    pthread_mutex_lock(&self->mutex);
    Warning *next = self->warnings;
    self->warnings = NULL;
    pthread_mutex_unlock(&self->mutex);
    while (next) {
        Warning *warning = next;
        next = warning->next;
        const Py_ssize_t length = (Py_ssize_t)strlen(warning->message);
        PyObject *text = list ? PyUnicode_DecodeUTF8(warning->message, length, "replace") : NULL;
        if (!text || PyList_Insert(list, 0, text) != 0) Py_CLEAR(list);
        Py_XDECREF(text);
        free(warning);
    }
    return list;
}

static PyObject *session_on_wait(PyObject *object, PyObject *handler)
{
    Session *self = (Session *)object;
    PyObject *old = self->on_wait;
    self->on_wait = handler == Py_None ? NULL : Py_NewRef(handler);
    Py_XDECREF(old);
    Py_RETURN_NONE;
}

static PyObject *session_cancel(PyObject *object, PyObject *unused)
{
    const Session *self = (Session *)object;
    if (self->session) silt_cancel(self->session);
    Py_RETURN_NONE;
}

static PyObject *session_set(PyObject *object, PyObject *arguments)
{
    Session *self = (Session *)object;
    const char *name, *value;
    if (!PyArg_ParseTuple(arguments, "ss", &name, &value) || !check_open(self)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const SiltStatus status = silt_set(self->session, name, value);
    PyEval_RestoreThread(thread);
    return check_status(self, status) ? Py_NewRef(Py_None) : NULL;
}

/* A converter for PyArg_ParseTuple, which takes None as well. */
static int open_capsule(PyObject *capsule, void *out)
{
    struct ArrowArrayStream **stream = out;
    *stream = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    return capsule == Py_None || *stream;
}

static PyObject *session_register(PyObject *object, PyObject *arguments)
{
    Session *self = (Session *)object;
    const char *name;
    struct ArrowArrayStream *stream;
    int keep;
    if (!PyArg_ParseTuple(arguments, "sO&p", &name, open_capsule, &stream, &keep) ||
        !check_open(self))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const SiltStatus status = silt_register(self->session, name, stream, keep);
    PyEval_RestoreThread(thread);
    return check_status(self, status) ? Py_NewRef(Py_None) : NULL;
}

static bool run(Session *self, SiltStatement *statement, struct ArrowArrayStream *values,
                struct ArrowArrayStream *out)
{
    PyThreadState *thread = PyEval_SaveThread();
    SiltStatus status = values ? silt_bind_stream(statement, values) : SILT_OK;
    if (status == SILT_OK) status = silt_query(statement, out);
    silt_finalize(statement);
    PyEval_RestoreThread(thread);
    return check_status(self, status);
}

static PyObject *session_query(PyObject *object, PyObject *arguments)
{
    Session *self = (Session *)object;
    const char *sql;
    Py_ssize_t length;
    struct ArrowArrayStream *values;
    int wants_rows;
    if (!PyArg_ParseTuple(arguments, "y#O&p", &sql, &length, open_capsule, &values, &wants_rows) ||
        !check_open(self))
        return NULL;
    Stream *result = (Stream *)PyType_GenericAlloc((PyTypeObject *)stream_type, 0);
    if (!result) return NULL;
    result->session = (Session *)Py_NewRef(object);
    SiltStatement *statement = silt_prepare(self->session, sql, (size_t)length);
    PyObject *pair = NULL;
    if (!statement) {
        PyErr_NoMemory();
    } else if (run(self, statement, values, wants_rows ? &result->stream : NULL)) {
        pair = Py_BuildValue("OL", wants_rows ? &result->base : Py_None,
                             (long long)silt_changed_rows(self->session));
    }
    Py_DECREF(result);
    return pair;
}

/* The module */

static PyObject *next_statement(PyObject *module, PyObject *arguments)
{
    const char *script;
    Py_ssize_t length, offset;
    if (!PyArg_ParseTuple(arguments, "y#n", &script, &length, &offset)) return NULL;
    if (offset < 0 || offset > length) return PyErr_Format(PyExc_IndexError, "no such offset");
    size_t start, end;
    silt_next_statement(script + offset, (size_t)(length - offset), &start, &end);
    return Py_BuildValue("nn", offset + (Py_ssize_t)start, offset + (Py_ssize_t)end);
}

static PyMethodDef stream_methods[] = {
    {"__arrow_c_schema__", stream_schema, METH_NOARGS},
    {"next", stream_next, METH_NOARGS},
    {0},
};

static PyMethodDef session_methods[] = {
    {"cancel", session_cancel, METH_NOARGS},
    {"close", session_close, METH_NOARGS},
    {"on_wait", session_on_wait, METH_O},
    {"query", session_query, METH_VARARGS},
    {"register", session_register, METH_VARARGS},
    {"set", session_set, METH_VARARGS},
    {"take_warnings", session_take_warnings, METH_NOARGS},
    {0},
};

static PyType_Spec stream_specification = {
    "silt._native.Stream", sizeof(Stream), .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, stream_free}, {Py_tp_methods, stream_methods}, {0}}};

static PyType_Spec session_specification = {"silt._native.Session", sizeof(Session),
                                            .slots =
                                                (PyType_Slot[]){{Py_tp_new, session_new},
                                                                {Py_tp_dealloc, session_free},
                                                                {Py_tp_methods, session_methods},
                                                                {0}}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "silt._native", .m_size = -1,
    .m_methods = (PyMethodDef[]){{"next_statement", next_statement, METH_VARARGS}, {0}}};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    PyObject *session_type = PyType_FromSpec(&session_specification);
    stream_type = PyType_FromSpec(&stream_specification);
    failure_type = PyErr_NewException("silt._native.Failure", NULL, NULL);
    if (PyModule_AddObjectRef(module, "Session", session_type) != 0 ||
        PyModule_AddObjectRef(module, "Stream", stream_type) != 0 ||
        PyModule_AddObjectRef(module, "Failure", failure_type) != 0 ||
        PyModule_AddStringConstant(module, "version", silt_version()) != 0)
        Py_CLEAR(module);
    Py_XDECREF(session_type);
    return module;
}
