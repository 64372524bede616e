/* table_options.h: the named arguments of a table function, as options. */
#ifndef SILT_PLAN_TABLE_OPTIONS_H
#define SILT_PLAN_TABLE_OPTIONS_H

#include "plan/bind.h"

/* Those from the `first` on. `complaint` is the message if one has no name, or is NULL. */
MUST_CHECK Status bind_named_options(Binder *binder, const TableArguments *arguments,
                                     uint32_t first, const char *complaint, Properties *out);

#endif
