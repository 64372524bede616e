/* view.c: the flow of a materialized view. */
#include "command/stream/flow.h"

Status refresh_view(Flow *flow)
{
    return FAIL(flow->command->error, ERROR_UNSUPPORTED_FEATURE,
                "MATERIALIZED VIEW is not supported");
}
