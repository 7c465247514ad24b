/*
 * listing.c
 *		Finding the files that a pattern matches, and etl.list_files.
 *
 * A file can be opened only through an entry made here, so this is the one
 * place that checks the right to read server files.
 */
#include "postgres.h"

#include <glob.h>
#include <time.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "files/listing.h"

PG_FUNCTION_INFO_V1(etl_list_files);

/* More than the tick of any file system's clock. */
#define SETTLING_SECONDS 2

static void
require_right_to_read(void)
{
	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to read files on the server"),
						errhint("Ask for membership in the role pg_read_server_files.")));
}

static TimestampTz
modification_time(const struct stat *status)
{
	return time_t_to_timestamptz(status->st_mtim.tv_sec) + status->st_mtim.tv_nsec / 1000;
}

bool
file_is_as_listed(const FileEntry *file, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size == file->size &&
		   modification_time(status) == file->modified;
}

/*
 * No program can set the time at which an inode last changed.  But two changes
 * within one tick look alike, so a file that has only just changed gets no stamp.
 */
static const char *
stamp_of(const struct stat *status)
{
	if (time(NULL) - status->st_ctim.tv_sec <= SETTLING_SECONDS)
		return NULL;
	return psprintf(UINT64_FORMAT " " INT64_FORMAT " " INT64_FORMAT " " INT64_FORMAT ".%09ld",
					(uint64) status->st_ino, (int64) status->st_size, modification_time(status),
					(int64) status->st_ctim.tv_sec, (long) status->st_ctim.tv_nsec);
}

/* Folders, pipes and devices are passed over. */
static List *
add_if_regular(List *files, const char *path)
{
	struct stat status;
	FileEntry *file;

	if (!pg_verifymbstr(path, strlen(path), true))
		ereport(ERROR, (errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
						errmsg("the name of a matching file is not valid in encoding %s",
							   GetDatabaseEncodingName()),
						errhint("Rename the file, or narrow the pattern.")));
	if (stat(path, &status) != 0)
		ereport(ERROR, (errcode_for_file_access(), errmsg("could not stat file \"%s\": %m", path)));
	if (!S_ISREG(status.st_mode))
		return files;
	file = palloc0(sizeof(FileEntry));
	file->path = pstrdup(path);
	file->size = status.st_size;
	file->modified = modification_time(&status);
	file->stamp = stamp_of(&status);
	return lappend(files, file);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	CHECK_FOR_INTERRUPTS();
	return strcmp(((FileEntry *) lfirst(a))->path, ((FileEntry *) lfirst(b))->path);
}

static int
compare_times(const ListCell *a, const ListCell *b)
{
	int order = timestamp_cmp_internal(((FileEntry *) lfirst(a))->modified,
									   ((FileEntry *) lfirst(b))->modified);

	return order != 0 ? order : compare_names(a, b);
}

/* A folder that cannot be read may hold files that match, so glob must not pass over it. */
static int
stops_listing(const char *folder, int error)
{
	errno = error;
	return error != ENOENT && error != ENOTDIR;
}

List *
listing_match(FilePattern pattern, FileOrder order)
{
	List *volatile files = NIL;
	glob_t found = {0};

	require_right_to_read();

	/* A file that is really called "report[1].csv" is not a pattern. */
	if (access(pattern.name, F_OK) == 0)
		return add_if_regular(NIL, pattern.name);

	PG_TRY();
	{
		int result = glob(pattern.glob, GLOB_NOSORT, stops_listing, &found);

		if (result != 0 && result != GLOB_NOMATCH)
			ereport(ERROR,
					(errcode_for_file_access(),
					 errmsg("could not list the files that match \"%s\": %m", pattern.name)));
		for (size_t i = 0; i < found.gl_pathc; i++)
		{
			CHECK_FOR_INTERRUPTS();
			files = add_if_regular(files, found.gl_pathv[i]);
		}
	}
	PG_FINALLY();
	{
		globfree(&found);
	}
	PG_END_TRY();
	list_sort(files, order == FILES_BY_NAME ? compare_names : compare_times);
	return files;
}

List *
listing_single(const char *path)
{
	require_right_to_read();
	return add_if_regular(NIL, path);
}

Datum
etl_list_files(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));
	List *files = listing_match((FilePattern){path, path}, FILES_BY_NAME);
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, files)
	{
		const FileEntry *file = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(file->path), Int64GetDatum(file->size),
						  TimestampTzGetDatum(file->modified)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
