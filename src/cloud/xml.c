#include "cloud/xml.h"

#include <expat.h>

enum { MOST_DEPTH = 32 };

typedef struct {
    XML_Parser parser;
    Arena *arena;
    Error *error;
    bool has_failed;
    Buffer *text; /* Since the last tag. */
    uint32_t depth;
    Xml *open[MOST_DEPTH];
    Xml **end; /* Where the next element is linked in. */
} Reading;

static Status not_xml(Error *error, const char *reason)
{
    return FAIL(error, ERROR_IO_ERROR, "the reply is not valid XML: %s", reason);
}

static Status open_element(Reading *reading, const char *name, const char **attributes)
{
    Arena *arena = reading->arena;
    Error *error = reading->error;
    if (reading->depth == MOST_DEPTH) return not_xml(error, "it is nested too deeply");
    Xml *element = ARENA_NEW(arena, Xml, 1, error);
    NEED(element && (element->name = arena_text(arena, text_of(name), error)));
    for (; *attributes; attributes += 2) {
        const Property pair = {arena_text(arena, text_of(attributes[0]), error),
                               arena_text(arena, text_of(attributes[1]), error)};
        NEED(pair.key && pair.value);
        TRY(LIST_APPEND(arena, error, &element->attributes, pair));
    }
    *reading->end = reading->open[reading->depth++] = element;
    reading->end = &element->first;
    reading->text->length = 0;
    return STATUS_OK;
}

static Status close_element(Reading *reading)
{
    Xml *element = reading->open[--reading->depth];
    reading->end = &element->next;
    TRY(buffer_check(reading->text, reading->error));
    NEED(element->text = element->first ? ""
                                        : arena_text(reading->arena, buffer_text(reading->text),
                                                     reading->error));
    return STATUS_OK;
}

static void stop(Reading *reading)
{
    reading->has_failed = true;
    XML_StopParser(reading->parser, XML_FALSE);
}

static void on_start(void *argument, const char *name, const char **attributes)
{
    Reading *reading = argument;
    if (!reading->has_failed && open_element(reading, name, attributes) != STATUS_OK) stop(reading);
}

static void on_end(void *argument, const char *name)
{
    Reading *reading = argument;
    if (!reading->has_failed && close_element(reading) != STATUS_OK) stop(reading);
}

static void on_text(void *reading, const char *text, int length)
{
    buffer_append(((Reading *)reading)->text, text, (size_t)length);
}

const Xml *xml_parse(Text text, Arena *arena, Error *error)
{
    Xml *root = NULL;
    Reading reading = {NULL, arena, error, .text = buffer_create(arena, error), .end = &root};
    if (!reading.text) return NULL;
    if (text.length > INT32_MAX || !(reading.parser = XML_ParserCreate(NULL))) {
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot read %zu bytes of XML", text.length);
        return NULL;
    }
    XML_SetUserData(reading.parser, &reading);
    XML_SetElementHandler(reading.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reading.parser, on_text);
    if (XML_Parse(reading.parser, text.data, (int)text.length, XML_TRUE) != XML_STATUS_OK) {
        if (!reading.has_failed) not_xml(error, XML_ErrorString(XML_GetErrorCode(reading.parser)));
        root = NULL;
    }
    XML_ParserFree(reading.parser);
    return root;
}

const Xml *xml_child(const Xml *xml, const char *name)
{
    for (const Xml *child = xml ? xml->first : NULL; child; child = child->next) {
        if (strcmp(child->name, name) == 0) return child;
    }
    return NULL;
}

const char *xml_text(const Xml *xml, const char *name)
{
    const Xml *child = xml_child(xml, name);
    return child ? child->text : NULL;
}

void xml_append_element(Buffer *out, const char *name, const char *text)
{
    buffer_printf(out, "<%s>", name);
    for (; *text; text++) {
        if (strchr("<>&\t\r\n", *text)) {
            buffer_printf(out, "&#%d;", *text);
        } else {
            buffer_append_byte(out, *text);
        }
    }
    buffer_printf(out, "</%s>", name);
}
