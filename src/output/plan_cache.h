/*
 * plan_cache.h
 *		Keeping the plans of our statements from one call to the next.
 */
#ifndef ETL_PLAN_CACHE_H
#define ETL_PLAN_CACHE_H

#include "utils/queryenvironment.h"

#include "output/output.h"

extern List *cached_statements(CmdType command, const Destination *destination, const char *sql,
							   QueryEnvironment *environment);

#endif /* ETL_PLAN_CACHE_H */
