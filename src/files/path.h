/*
 * path.h
 *		Putting a run's parameters into the path of a file step.
 */
#ifndef ETL_PATH_H
#define ETL_PATH_H

#include "utils/jsonb.h"

/* A path in both its readings: as one file's name, and as a glob. */
typedef struct FilePattern
{
	const char *name;
	const char *glob;
} FilePattern;

extern FilePattern path_bind(const char *path, Jsonb *params);

#endif /* ETL_PATH_H */
