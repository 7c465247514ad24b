/*
 * origin.h
 *		Carrying each row's file and line through a query, in a column.
 */
#ifndef ETL_ORIGIN_H
#define ETL_ORIGIN_H

#include "core/batch.h"

/* Numbers the files that a run has seen.  Both ends must be given the same one. */
typedef struct OriginFiles OriginFiles;

extern OriginFiles *origin_files_create(void);
extern Consumer *origin_packer_create(OriginFiles *files, int ncolumns, Consumer ***outlet);
extern Consumer *origin_unpacker_create(OriginFiles *files, int column, Consumer *next);

#endif /* ETL_ORIGIN_H */
