/* error_classes.inc: every condition that silt reports. Define CONDITION(name).
 *
 * A name is Spark's or Delta's for that condition; silt names only those that they do not. */
#include "base/error_classes/changes.inc"
#include "base/error_classes/delta.inc"
#include "base/error_classes/nested.inc"
#include "base/error_classes/parquet.inc"
#include "base/error_classes/query.inc"
#include "base/error_classes/routines.inc"
#include "base/error_classes/row_rules.inc"
#include "base/error_classes/streams.inc"
#include "base/error_classes/system.inc"
#include "base/error_classes/text_files.inc"
#include "base/error_classes/values.inc"
