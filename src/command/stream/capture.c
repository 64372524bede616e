/* capture.c: the flow of APPLY CHANGES and AUTO CDC. */
#include "command/stream/flow.h"

Status apply_changes(Flow *flow)
{
    return FAIL(flow->command->error, ERROR_UNSUPPORTED_FEATURE, "APPLY CHANGES is not supported");
}
