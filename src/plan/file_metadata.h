/* file_metadata.h: `_metadata` and input_file_name(), which tell of the file that a row is from.
 *
 * No relation lists `_metadata`, so no star, join or alias has to step around it. It is looked for
 * once a name has matched nothing, behind the columns that come straight from a scan. */
#ifndef SILT_PLAN_FILE_METADATA_H
#define SILT_PLAN_FILE_METADATA_H

#include "plan/bind.h"

/* The `_metadata` of each scan that `columns` shows, under the name of its table. `columns` may be
 * NULL. */
MUST_CHECK Status find_metadata_columns(Binder *binder, const NamedColumns *columns,
                                        NamedColumns *out);

MUST_CHECK const Expr *bind_input_file_name(Binder *binder, const Scope *scope, const Node *call);

#endif
