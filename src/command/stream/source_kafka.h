/* source_kafka.h: read_kafka, with STREAM and without. */
#ifndef SILT_COMMAND_STREAM_SOURCE_KAFKA_H
#define SILT_COMMAND_STREAM_SOURCE_KAFKA_H

#include "command/stream/flow.h"

StreamSource stream_kafka;

/* All that the topics hold now, in memory. */
Plan *plan_read_kafka(Binder *binder, const TableArguments *arguments);

#endif
