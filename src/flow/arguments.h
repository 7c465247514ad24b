/*
 * arguments.h
 *		Reading the arguments of each kind of step.
 */
#ifndef ETL_ARGUMENTS_H
#define ETL_ARGUMENTS_H

#include "flow/flow.h"

extern StepKind step_kind_by_name(const char *name);
extern void step_read_arguments(Step *step);
extern void route_read_arguments(Step *route, const Step *split);

#endif /* ETL_ARGUMENTS_H */
