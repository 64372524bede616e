/* xml.h: the replies of object stores as a tree of elements, by Expat. */
#ifndef SILT_CLOUD_XML_H
#define SILT_CLOUD_XML_H

#include "base/buffer.h"
#include "base/properties.h"

typedef struct Xml Xml;

/* for (const Xml *child = xml->first; child; child = child->next) */
struct Xml {
    const char *name;
    const char *text; /* Empty if it has children. */
    Properties attributes;
    Xml *first, *next;
};

/* The root element. Bad XML is ERROR_IO_ERROR, with no part of it in the message. */
MUST_CHECK const Xml *xml_parse(Text text, Arena *arena, Error *error);

/* The first child of that name, and its text. They give NULL if there is none, or `xml` is NULL. */
const Xml *xml_child(const Xml *xml, const char *name);
const char *xml_text(const Xml *xml, const char *name);

/* <name>text</name> */
void xml_append_element(Buffer *out, const char *name, const char *text);

#endif
