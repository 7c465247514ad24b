/*
 * listing.h
 *		Finding the files that a pattern matches.
 */
#ifndef ETL_LISTING_H
#define ETL_LISTING_H

#include <sys/stat.h>

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "files/path.h"

typedef struct FileEntry
{
	const char *path;
	int64 size;
	TimestampTz modified;
	const char *stamp; /* differs once the file is changed or replaced; NULL if it might not */
	const char *hash;  /* once it has been read to its end for a ledger */
} FileEntry;

typedef enum FileOrder
{
	FILES_BY_NAME,
	FILES_BY_MODIFIED
} FileOrder;

/* Both check the caller's right to read files, and return FileEntry pointers. */
extern List *listing_match(FilePattern pattern, FileOrder order);
extern List *listing_single(const char *path);

extern bool file_is_as_listed(const FileEntry *file, const struct stat *status);

#endif /* ETL_LISTING_H */
