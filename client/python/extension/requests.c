#include "client/python/extension/requests.h"

#include <structmember.h>

typedef struct PyRequest {
    PyObject head;
    PyConnection *owner;
    Request request;
    PyObject *callback; /* or NULL. Until the finisher has seen to it, it holds the request */
    ListNode answered_node;
    bool is_watched; /* the callback is due */
} PyRequest;

static PyTypeObject *request_class;

static PyObject *request_result(PyObject *object, PyObject *Py_UNUSED(unused))
{
    const Request *request = &((PyRequest *)object)->request;
    if (request->error.code || !request->result) {
        return values_raise(request->error.code, error_message(&request->error));
    }
    return values_decode(request->result);
}

static PyObject *request_watch(PyObject *object, PyObject *Py_UNUSED(unused))
{
    PyRequest *self = (PyRequest *)object;
    self->is_watched |= self->request.is_pending;
    return PyBool_FromLong(self->is_watched);
}

static void unmap(PyObject *capsule)
{
    Mapping *mapping = PyCapsule_GetPointer(capsule, NULL);
    mapping_close(mapping);
    free(mapping);
}

static PyObject *request_map_memory(PyObject *object, PyObject *Py_UNUSED(unused))
{
    const Request *request = &((PyRequest *)object)->request;
    size_t size = object_get_uint(request->result, "size");
    Mapping *mapping = calloc(1, sizeof *mapping);
    PyObject *capsule = mapping ? PyCapsule_New(mapping, NULL, unmap) : NULL;
    if (!capsule) {
        free(mapping);
        return PyErr_NoMemory();
    }
    Error error = {0};
    if (!request_map(request, size, mapping, &error)) {
        Py_DECREF(capsule);
        return values_raise_and_clear(&error);
    }
    PyThreadState *thread = PyEval_SaveThread();
    mapping_prefer_huge_pages(mapping, size);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(mapping->data));
}

static void request_dealloc(PyObject *object)
{
    PyRequest *self = (PyRequest *)object;
    connection_abandon(&self->owner->connection, &self->request);
    Py_DECREF(&self->owner->head);
    free_instance(object);
}

bool requests_add_class(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"result", request_result, METH_NOARGS},
        {"watch", request_watch, METH_NOARGS},
        {"map", request_map_memory, METH_NOARGS},
        {0},
    };
    static PyMemberDef members[] = {
        {"connection", T_OBJECT, offsetof(PyRequest, owner), READONLY},
        {"id", T_UINT, offsetof(PyRequest, request.id), READONLY},
        {"descriptor", T_INT, offsetof(PyRequest, request.descriptor), READONLY},
        {"is_pending", T_BOOL, offsetof(PyRequest, request.is_pending), READONLY},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_dealloc, request_dealloc}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}};
    request_class = (PyTypeObject *)PyType_FromSpec(&(PyType_Spec){
        "metald.Request", sizeof(PyRequest), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots});
    return request_class && PyModule_AddType(module, request_class) == 0;
}

static void on_answer(Request *request)
{
    PyRequest *self = LIST_ITEM(&request->node, PyRequest, request.node);
    PyConnection *owner = self->owner;
    const Object *result = request->result;
    owner->has_ended |= request->error.code == ERROR_NO_DAEMON;
    if (object_get(result, "run_ns")) {
        bool is_cpu = text_is(object_text(object_get(result, "device")), "cpu");
        owner->gpu_ns =
            is_cpu ? 0 : object_get_uint(result, "transfer_ns") + object_get_uint(result, "run_ns");
    }
    if (self->callback) {
        self->is_watched |= object_count(object_get(result, "outputs")) > 0 ||
                            object_count(object_get(result, "warnings")) > 0;
        owner->unanswered--;
        list_append(&owner->answered, &self->answered_node);
    }
}

/* The fields get a buffer of their own, since encoding them may make other requests. */
static bool begin(PyConnection *owner, const char *method, PyObject *fields)
{
    Buffer packed = {0};
    bool is_encoded = values_encode_fields(&packed, fields);
    if (is_encoded) {
        connection_begin_packed(&owner->connection, method, text_of_buffer(&packed));
    }
    buffer_free(&packed);
    return is_encoded;
}

static PyRequest *send_request(PyConnection *owner, const char *method, PyObject *fields)
{
    PyRequest *self = (PyRequest *)PyType_GenericAlloc(request_class, 0);
    if (!self) {
        return NULL;
    }
    self->owner = (PyConnection *)Py_NewRef(&owner->head);
    self->request.on_answer = on_answer;
    if (!begin(owner, method, fields)) {
        Py_DECREF(&self->head);
        return NULL;
    }
    connection_send(&owner->connection, &self->request);
    return self;
}

static bool start_finisher(PyConnection *owner)
{
    if (owner->has_finisher) {
        return true;
    }
    owner->has_finisher = true;
    PyObject *outcome = PyObject_CallMethod(&owner->head, "_call_finisher", NULL);
    owner->has_finisher &= outcome != NULL;
    Py_XDECREF(outcome);
    return outcome != NULL;
}

static void leave_to_finisher(PyRequest *self, PyObject *callback)
{
    PyConnection *owner = self->owner;
    Py_INCREF(&self->head);
    self->callback = Py_NewRef(callback);
    owner->unanswered++;
    if (!self->request.is_pending) {
        on_answer(&self->request);
        wake_sleepers(owner);
    }
}

/* For a wait that an exception has ended. The finisher sees the request out. Returns NULL. */
static PyObject *give_up(PyRequest *self, PyObject *callback)
{
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    if (self->request.is_pending) {
        Container fields = connection_begin(&self->owner->connection, "cancel");
        encode_uint(map_entry(&fields, "request"), self->request.id);
        connection_notify(&self->owner->connection);
    }
    self->is_watched = true;
    if (!self->callback) {
        leave_to_finisher(self, callback);
    }
    /* Also if its start was what the exception cut short, since others may count on it. */
    start_finisher(self->owner);
    Py_DECREF(&self->head);
    PyErr_Restore(raised[0], raised[1], raised[2]);
    return NULL;
}

PyObject *requests_call(PyObject *connection, PyObject *args)
{
    const char *method;
    PyObject *fields;
    PyObject *adopt = Py_None;
    PyRequest *self = PyArg_ParseTuple(args, "yO|O", &method, &fields, &adopt)
                          ? send_request((PyConnection *)connection, method, fields)
                          : NULL;
    if (!self || !wait_for_answer(self->owner, &self->request)) {
        return self ? give_up(self, adopt) : NULL;
    }
    PyObject *result = adopt == Py_None ? request_result(&self->head, NULL)
                                        : PyObject_CallFunctionObjArgs(adopt, self, NULL);
    /* A signal handler may have cut `adopt` short. */
    if (!result && !self->request.error.code) {
        return give_up(self, adopt);
    }
    Py_DECREF(&self->head);
    return result;
}

PyObject *requests_submit(PyObject *connection, PyObject *args)
{
    const char *method;
    PyObject *fields;
    PyObject *callback;
    PyRequest *self = PyArg_ParseTuple(args, "yOO", &method, &fields, &callback)
                          ? send_request((PyConnection *)connection, method, fields)
                          : NULL;
    if (self) {
        leave_to_finisher(self, callback);
    }
    if (self && !(start_finisher(self->owner) && wait_until_sent(self->owner))) {
        return give_up(self, callback);
    }
    return (PyObject *)self;
}

PyObject *requests_notify(PyObject *connection, PyObject *args)
{
    PyConnection *owner = (PyConnection *)connection;
    const char *method;
    PyObject *fields;
    if (!PyArg_ParseTuple(args, "yO", &method, &fields) || !begin(owner, method, fields)) {
        return NULL;
    }
    connection_notify(&owner->connection);
    /* The daemon holds back only a client that has requests open, and for those a thread waits. */
    return owner->connection.pending.first || wait_until_sent(owner) ? none() : NULL;
}

PyObject *requests_finish(PyObject *connection, PyObject *Py_UNUSED(unused))
{
    PyConnection *owner = (PyConnection *)connection;
    while (wait_for_answer(owner, NULL) && owner->answered.first) {
        PyRequest *self = LIST_ITEM(list_shift(&owner->answered), PyRequest, answered_node);
        if (self->is_watched && self->callback != Py_None) {
            Py_XDECREF(PyObject_CallFunctionObjArgs(self->callback, self, NULL));
            /* A future keeps its own error, and nobody waits for any other. */
            PyErr_Clear();
        }
        Py_CLEAR(self->callback);
        Py_DECREF(&self->head);
    }
    owner->has_finisher = false;
    PyErr_Clear();
    return none();
}
