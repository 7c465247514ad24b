/*
 * files.h
 *		The source that reads folders of files.
 */
#ifndef ETL_FILES_H
#define ETL_FILES_H

#include "core/options.h"
#include "core/run.h"

/* The arguments of etl.step_files. */
typedef struct FilesStep FilesStep;

/* Check the step's arguments.  This touches no file. */
extern FilesStep *files_step_decode(Options *options);
extern const RangeVar *files_step_ledger(const FilesStep *step); /* or NULL */

/*
 * List the files and settle the columns.  "target" is the shape of the table
 * that the rows go straight into, or NULL.  "asked" is the column list of a
 * caller that they go straight to, or NULL; it gives only types.  The ledger is
 * always consulted, but is created and written only if run->writes.
 */
extern Source *files_source_create(Run *run, StepReport *report, const FilesStep *step,
								   const Shape *target, const Shape *asked);

/*
 * If the columns were to come from headers and there is none, the type that they
 * would have had; the source then gives no rows.  Otherwise InvalidOid.
 */
extern Oid files_source_unseen_type(const Source *source);

/* The paths, as C strings, that a run would read now, in its order. */
extern List *files_step_pending(const FilesStep *step, const Run *run);

/* The "columns" argument that gives each of those files the columns of all; or NULL. */
extern char *files_step_columns(const FilesStep *step, const Run *run, const Shape *target);

/*
 * For the debugger, which reads in one call and writes in another: what a
 * source that did not write its ledger would have recorded, and recording it.
 * Recording fails if one of the files has been loaded in between.
 */
extern char *files_source_unrecorded(Source *source);
extern void files_step_record(const FilesStep *step, const char *unrecorded);

#endif /* ETL_FILES_H */
