/*
 * source.c
 *		The source that reads folders of files, one file after another.
 *
 * listing.c finds the files and ledger.c drops those already loaded.  For each
 * of the rest, input.c gives text, reader.c records, header.c and binding.c
 * their columns, and rows.c batches of values.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/names.h"
#include "core/table_ddl.h"
#include "files/ledger.h"
#include "files/rows.h"

/* The worker starts afresh with each file, so it gains nothing on small ones. */
#define MIN_BYTES_FOR_WORKER (32 * 1024)

typedef struct FilesSource
{
	Source source;
	const FilesStep *step;
	RowMaker maker;
	FileColumns *columns;
	List *files;	/* that are to be read */
	List *finished; /* the first few of those */
	int nempty;
	int64 lines_above;

	/* The file in hand. */
	MemoryContext file_memory;
	Row origin;
	Reader *reader; /* NULL between files */
	FileRows *rows; /* NULL if it is empty */
} FilesSource;

/* Point errors at the file in hand. */
static void
enter_file(FilesSource *source)
{
	source->maker.run->locus = (Locus){.step = source->maker.report, .row = &source->origin};
}

static FileEntry *
current_file(const FilesSource *source)
{
	return list_nth(source->files, list_length(source->finished));
}

static void
open_file(FilesSource *source)
{
	const FilesStep *step = source->step;
	MemoryContext caller = MemoryContextSwitchTo(source->file_memory);
	Binding *binding;

	source->reader =
		reader_open(current_file(source), step->format, step->ledger != NULL, &source->origin);
	binding = file_columns_bind(source->columns, source->reader);
	if (binding != NULL)
	{
		source->rows = file_rows_begin(&source->maker, source->reader, binding);
		source->lines_above += binding->header->lines_above;
	}
	else
		source->nempty++;
	source->origin.line = 0;
	MemoryContextSwitchTo(caller);
}

static void
close_file(FilesSource *source)
{
	current_file(source)->hash = input_finish(source->reader->input);
	if (source->maker.ahead != NULL)
		ahead_end_file(source->maker.ahead);
	source->reader = NULL;
	source->rows = NULL;
	MemoryContextReset(source->file_memory);
}

/* The settings are those of a parallel scan.  The worker has only the fast conversions. */
static bool
could_use_worker(const FilesSource *source)
{
	int ncolumns = source->columns->shape->ncolumns;
	int64 bytes = 0;
	ListCell *cell;

	for (int i = 0; i < ncolumns; i++)
	{
		if (source->maker.converters[i].fast == FAST_NONE)
			return false;
	}
	foreach(cell, source->files)
		bytes += ((const FileEntry *) lfirst(cell))->size;
	return ncolumns > 0 && max_parallel_workers_per_gather > 0 &&
		   bytes >= (int64) min_parallel_table_scan_size * BLCKSZ &&
		   bytes / Max(list_length(source->files), 1) >= MIN_BYTES_FOR_WORKER;
}

static bool
files_pump(Source *self, Consumer *consumer)
{
	FilesSource *source = (FilesSource *) self;

	if (list_length(source->finished) == list_length(source->files))
		return false;
	enter_file(source);
	if (source->reader == NULL && source->finished == NIL && could_use_worker(source))
		source->maker.ahead = ahead_start(source->maker.converters,
										  source->columns->shape->ncolumns, self->shape->ncolumns);
	if (source->reader == NULL)
		open_file(source);
	if (source->rows == NULL || !file_rows_push(source->rows, consumer))
	{
		close_file(source);
		source->finished = lappend(source->finished, current_file(source));
	}
	run_enter(source->maker.run, source->maker.report);
	return true;
}

static void
note_count(FilesSource *source, int64 count, const char *one, const char *several)
{
	if (count > 0)
		run_note(source->maker.run, source->maker.report,
				 psprintf(INT64_FORMAT " %s", count, count == 1 ? one : several));
}

static void
note_names(FilesSource *source, const char *label, const List *names)
{
	if (names != NIL)
		run_note(source->maker.run, source->maker.report,
				 psprintf("%s %s", label, names_for_message(names)));
}

static void
files_close(Source *self)
{
	FilesSource *source = (FilesSource *) self;
	RowMaker *maker = &source->maker;

	run_enter(maker->run, maker->report);
	if (source->reader != NULL)
		close_file(source);
	if (maker->ahead != NULL)
	{
		ahead_stop(maker->ahead);
		maker->ahead = NULL;
		ereport(DEBUG1, (errmsg_internal("etl: a worker converted " INT64_FORMAT " rows",
										 maker->rows_made_ahead),
						 errhidecontext(true)));
	}
	if (maker->run->writes)
		files_step_record(source->step, files_source_unrecorded(self));

	note_count(source, source->nempty, "empty file", "empty files");
	note_count(source, source->lines_above, "line above a header", "lines above headers");
	note_count(source, maker->report->rows_skipped, "empty row", "empty rows");
	note_names(source, "skipped", source->columns->skipped);
	note_names(source, "NULL for missing", source->columns->missing);
	ereport(DEBUG1, (errmsg_internal("etl: " INT64_FORMAT " values went through input functions",
									 maker->slow_values),
					 errhidecontext(true)));
}

/* NULL if there is nothing to record. */
char *
files_source_unrecorded(Source *source)
{
	FilesSource *files = (FilesSource *) source;

	if (files->step->ledger == NULL || files->finished == NIL)
		return NULL;
	return ledger_entries(files->finished);
}

Oid
files_source_unseen_type(const Source *source)
{
	const FilesSource *files = (const FilesSource *) source;

	if (!files->columns->lacks_header)
		return InvalidOid;
	return files->step->other_type ? files->step->other_type->type : TEXTOID;
}

static int
add_origin_column(Shape *shape, const char *option, const char *name, Oid type, Oid collation)
{
	if (name == NULL)
		return NO_COLUMN;
	if (shape_find(shape, name) != NO_COLUMN)
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("there already is a column named \"%s\"", name),
						errhint("Choose another name for %s.", option)));
	shape_add(shape, name, type, -1, collation);
	return shape->ncolumns - 1;
}

static void
prepare_columns(FilesSource *source)
{
	const FilesStep *step = source->step;
	const Shape *fields = source->columns->shape;
	RowMaker *maker = &source->maker;
	Shape *shape = shape_create();
	List *definitions = NIL;

	maker->converters = palloc_array(FieldConverter, fields->ncolumns);
	for (int i = 0; i < fields->ncolumns; i++)
	{
		shape_add_copy(shape, &fields->columns[i]);
		field_converter_init(&maker->converters[i], &fields->columns[i], step->format);
		if (maker->converters[i].base_type != fields->columns[i].type)
			footprint_add_domain(&maker->run->reads, fields->columns[i].type);
		definitions = lappend(definitions, column_definition_sql(&fields->columns[i]));
	}
	maker->file_column =
		add_origin_column(shape, "file_column", step->file_column, TEXTOID, DEFAULT_COLLATION_OID);
	maker->line_column =
		add_origin_column(shape, "line_column", step->line_column, INT8OID, InvalidOid);
	maker->buffer = batch_buffer_create(shape->ncolumns);
	maker->report->details =
		lappend(maker->report->details, psprintf("Columns: %s", names_for_message(definitions)));
	source->source.shape = shape;
}

Source *
files_source_create(Run *run, StepReport *report, const FilesStep *step, const Shape *target,
					const Shape *asked)
{
	MemoryContext caller = MemoryContextSwitchTo(run->memory);
	FilesSource *source = palloc0(sizeof(FilesSource));
	FileSelection files;

	source->source = (Source){.pump = files_pump, .close = files_close};
	source->step = step;
	source->maker = (RowMaker){.run = run, .report = report};
	source->file_memory = AllocSetContextCreate(run->memory, "etl file", ALLOCSET_DEFAULT_SIZES);
	report->counted = true;

	run_enter(run, report);
	files = files_step_select(step, run);
	source->files = files.pending;
	if (files.matched == NIL)
		run_note(run, report, "no file matches");
	note_count(source, list_length(source->files), "file", "files");
	note_count(source, list_length(files.matched) - list_length(source->files), "already loaded",
			   "already loaded");
	report->details =
		lappend(report->details,
				psprintf("Files: %d to read of %d that match %s", list_length(source->files),
						 list_length(files.matched), quote_literal_cstr(files.path)));

	enter_file(source);
	source->columns = file_columns_settle(step, target, asked, files, &source->origin);
	run_enter(run, report);
	prepare_columns(source);
	if (could_use_worker(source))
		report->details = lappend(report->details, "Convert: with a worker");
	MemoryContextSwitchTo(caller);
	return &source->source;
}
