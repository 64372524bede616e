/* splits.h: SHOW SPLITS, RUN SPLIT and COMMIT SPLITS, which share a statement out among processes.
 *
 * Each runs the statement's own command, and steps in at one place: after the files are chosen,
 * before the commit, or where the new files would be written. */
#ifndef SILT_COMMAND_SPLITS_H
#define SILT_COMMAND_SPLITS_H

#include "command/optimize.h"
#include "delta/split.h"

typedef enum { SHARING_NONE, SHARING_PLAN, SHARING_RUN, SHARING_COMMIT } SharingStep;

struct Sharing {
    SharingStep step;
    OutcomeList outcomes;
};

static inline SharingStep sharing_step(const Command *command)
{
    return command->sharing ? command->sharing->step : SHARING_NONE;
}

/* Makes splits of the bins the command's result. */
MUST_CHECK Status sharing_show_bins(const Optimization *optimization);

/* Makes the write's outcome the command's result. */
MUST_CHECK Status sharing_show_outcome(Write *write);

/* Gives the write the files of the outcomes. What follows is an ordinary statement again. */
MUST_CHECK Status sharing_take_outcomes(Write *write);

#endif
