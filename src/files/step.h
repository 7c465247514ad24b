/*
 * step.h
 *		The arguments of etl.step_files, and the files that they stand for.
 */
#ifndef ETL_FILES_STEP_H
#define ETL_FILES_STEP_H

#include "files/files.h"
#include "files/header.h"

struct FilesStep
{
	const char *path;
	bool takes_parameters;
	bool allows_no_files;
	const Format *format;
	const Shape *columns;	  /* or NULL */
	const Column *other_type; /* or NULL */
	bool skip_unmatched;
	bool null_missing;
	const char *file_column; /* or NULL */
	const char *line_column; /* or NULL */
	FileOrder order;
	const RangeVar *ledger; /* or NULL */
};

/* Lists of FileEntry. */
typedef struct FileSelection
{
	const char *path; /* with its parameters filled in */
	List *matched;
	List *pending; /* those that the ledger does not hold */
} FileSelection;

extern FileSelection files_step_select(const FilesStep *step, const Run *run);

#endif /* ETL_FILES_STEP_H */
