/*
 * writer.c
 *		Writing one set of columns to one table.
 *
 * A writer streams its rows into a bulk insert, or holds them in a spool until
 * every source has ended.  Held rows then take the bulk path too if they can,
 * else real statements.  Several routes may feed one writer, so that a table
 * sees one statement and a key repeated across routes is noticed.
 */
#include "postgres.h"

#include <limits.h>

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/execute.h"
#include "core/names.h"
#include "output/bulk_insert.h"
#include "output/careful.h"

/* Fewer columns than this cannot fill a page: a longer value is toasted. */
#define MANY_COLUMNS 100

/* Rows that are only read in order cost no more in a file than in memory not touched before. */
#define MAX_SPOOL_KILOBYTES (8 * 1024)

typedef struct Feed
{
	Consumer consumer;
	Writer *writer;
	StepReport *report;
} Feed;

/* A spool for this writer's rows, with where each came from. */
Spool *
writer_create_spool(Writer *writer)
{
	const Shape *columns = writer->destination.columns;
	Shape *shape = shape_create();

	for (int i = 0; i < columns->ncolumns; i++)
		shape_add_copy(shape, &columns->columns[i]);
	for (int i = 0; i < HELD_EXTRA_COLUMNS; i++)
		shape_add(shape, "etl origin", INT8OID, -1, InvalidOid)->hidden = true;
	return spool_create_within(writer->run, shape, ROWS_RELATION,
							   Min(work_mem, MAX_SPOOL_KILOBYTES));
}

Writer *
writer_create(Run *run, const Destination *destination, bool can_reject)
{
	Writer *writer = palloc0(sizeof(Writer));
	int nheld = destination->columns->ncolumns + HELD_EXTRA_COLUMNS;

	writer->run = run;
	writer->destination = *destination;
	writer->can_reject = can_reject;
	writer->referenced = referenced_tables(destination->table);
	writer->held = writer_create_spool(writer);
	writer->held_row.values = palloc_array(Datum, nheld);
	writer->held_row.nulls = palloc0_array(bool, nheld);
	writer->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "etl writer", ALLOCSET_SMALL_SIZES);
	return writer;
}

bool
writer_refers_to_itself(const Writer *writer)
{
	return list_member_oid(writer->referenced, writer->destination.table);
}

/*
 * Choose the path.  Nothing but a bulk insert keeps the table open, so a plan
 * is good only until the next trigger or volatile function might alter it.
 */
void
writer_plan(Writer *writer)
{
	OutputMode mode = writer->destination.mode;

	if (mode == MODE_UPDATE)
		return;
	run_enter(writer->run, linitial(writer->reports));
	writer->plan = insert_plan_create(writer->run, &writer->destination, writer->can_reject);
	if (writer->plan->obstacle != NULL)
		return;
	if (writer->can_reject && writer_refers_to_itself(writer))
		writer->plan->obstacle = "a foreign key to itself, with rejects";
	else if (mode == MODE_UPSERT && writer_refers_to_itself(writer))
		writer->plan->obstacle = "a foreign key to itself";
}

/* The pointers in a held row are good for as long as the run. */
StepReport *
held_row_restore(const Writer *writer, const Row *held, Row *row)
{
	const Datum *origin = held->values + writer->destination.columns->ncolumns;

	*row = (Row){held->values, held->nulls, .file = DatumGetPointer(origin[HELD_FILE]),
				 .line = DatumGetInt64(origin[HELD_LINE])};
	return (StepReport *) DatumGetPointer(origin[HELD_REPORT]);
}

static void
require_key(const Destination *destination, const Row *row)
{
	const Shape *shape = destination->columns;
	ListCell *cell;

	foreach(cell, destination->key)
	{
		if (row->nulls[lfirst_int(cell)])
			ereport(
				ERROR,
				(errcode(ERRCODE_NOT_NULL_VIOLATION),
				 errmsg("key column \"%s\" is null", shape->columns[lfirst_int(cell)].name),
				 errdetail("The row is %s.", row_for_message(shape, row, 0, shape->ncolumns)),
				 errhint("A null key matches no row. Filter such rows out, or give them a key.")));
	}
}

static void
hold_rows(void *arg, const Row **cursor, const Row *end)
{
	const Feed *feed = arg;
	Writer *writer = feed->writer;
	TupleDesc descriptor = shape_descriptor(writer->destination.columns);
	Datum *values = writer->held_row.values;
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	for (; *cursor < end; (*cursor)++)
	{
		const Row *row = *cursor;

		require_key(&writer->destination, row);
		for (int i = 0; i < descriptor->natts; i++)
		{
			values[i] = row->values[i];
			writer->held_row.nulls[i] = row->nulls[i];

			/* The table that a toasted value lives in may be about to be truncated. */
			if (TupleDescAttr(descriptor, i)->attlen == -1 && !row->nulls[i] &&
				VARATT_IS_EXTERNAL(DatumGetPointer(values[i])))
				values[i] = PointerGetDatum(
					detoast_external_attr((struct varlena *) DatumGetPointer(values[i])));
		}
		values[descriptor->natts + HELD_FILE] = PointerGetDatum(row->file);
		values[descriptor->natts + HELD_LINE] = Int64GetDatum(row->line);
		values[descriptor->natts + HELD_REPORT] = PointerGetDatum(feed->report);
		spool_add(writer->held, values, writer->held_row.nulls);
		MemoryContextReset(writer->scratch);
	}
	MemoryContextSwitchTo(caller);
}

/* The server's own message for a row that fits no page gives only bytes. */
static void
explain_wide_row(void *arg)
{
	int ncolumns = ((Writer *) arg)->destination.columns->ncolumns;

	if (geterrcode() == ERRCODE_PROGRAM_LIMIT_EXCEEDED && ncolumns >= MANY_COLUMNS)
	{
		errdetail("A row of %d columns must fit one page.", ncolumns);
		errhint(
			"Write fewer columns, or collect a pivot's cells in one value with etl.pivot_jsonb.");
	}
}

static bool
holding_can_reject(const Writer *writer)
{
	return writer->can_reject && writer->destination.key != NIL;
}

static void
feed_consume(Consumer *self, const Batch *batch)
{
	Feed *feed = (Feed *) self;
	Writer *writer = feed->writer;
	ErrorContextCallback context = {error_context_stack, explain_wide_row, writer};

	error_context_stack = &context;
	feed->report->rows_in += batch->nrows;
	if (writer->is_streaming)
		bulk_insert_add(writer->bulk, feed->report, batch);
	else if (holding_can_reject(writer))
		work_through(writer->run, feed->report, writer->destination.columns, batch, hold_rows,
					 feed);
	else
		work_through_unguarded(writer->run, feed->report, batch, hold_rows, feed);
	error_context_stack = context.previous;

	/* Rows count as they arrive, or a run that holds them would seem to stand still. */
	if (writer->can_reject || writer->run->rejects == NULL)
		run_show_progress(writer->run, writer->destination.table, batch->nrows);
}

static int
feed_values_read(Consumer *self)
{
	const Writer *writer = ((Feed *) self)->writer;

	return writer->bulk != NULL && bulk_insert_takes_stored_tuples(writer->bulk) ? 0 : INT_MAX;
}

static bool
feed_parallel_safe(Consumer *self)
{
	const Writer *writer = ((Feed *) self)->writer;
	const Footprint *reads = &writer->run->reads;

	if (!writer->is_streaming)
		return !holding_can_reject(writer);
	return !writer->can_reject && !reads->runs_user_code &&
		   !footprint_reads_table(reads, writer->destination.table) &&
		   insert_plan_is_parallel_safe(writer->plan);
}

Consumer *
writer_add_feed(Writer *writer, StepReport *report)
{
	Feed *feed = palloc(sizeof(Feed));

	*feed = (Feed){{feed_consume, feed_values_read, feed_parallel_safe}, writer, report};
	writer->reports = lappend(writer->reports, report);
	report->counted = true;
	return &feed->consumer;
}

void
writer_start_streaming(Writer *writer)
{
	run_enter(writer->run, linitial(writer->reports));
	writer->bulk =
		bulk_insert_begin(writer->run, &writer->destination, writer->plan, writer->can_reject);
	writer->is_streaming = true;
}

/* Feed held rows to the bulk insert, in runs that came from one step. */
static void
replay_consume(Consumer *self, const Batch *batch)
{
	Writer *writer = ((Feed *) self)->writer;
	Row rows[BATCH_ROWS];
	Batch part = {0, rows};
	StepReport *current = NULL;

	for (int i = 0; i < batch->nrows; i++)
	{
		StepReport *report = held_row_restore(writer, &batch->rows[i], &rows[i]);

		if (report != current && part.nrows > 0)
		{
			bulk_insert_add(writer->bulk, current, &part);
			part = (Batch){0, &rows[i]};
		}
		current = report;
		part.nrows++;
	}
	bulk_insert_add(writer->bulk, current, &part);
}

/* Returns the rows that are left to insert in bulk, or NULL. */
static Spool *
write_with_statements(Writer *writer, bool can_use_bulk)
{
	Statements *statements = statements_begin(writer);
	Spool *left;

	if (mode_uses_key(writer->destination.mode))
		statements_refuse_repeated_keys(statements, writer->held);
	if (writer->can_reject)
		left = write_held_carefully(writer, statements, can_use_bulk);
	else
		left = statements_write(statements, writer->held, !can_use_bulk, &writer->tally);
	statements_end(statements);
	return left;
}

static void
write_held_rows(Writer *writer)
{
	Feed replay = {{replay_consume}, writer};
	Spool *rows = writer->held;
	bool can_use_bulk;

	writer_plan(writer);
	can_use_bulk = writer->plan != NULL && writer->plan->obstacle == NULL;
	if (mode_uses_key(writer->destination.mode) || !can_use_bulk)
		rows = write_with_statements(writer, can_use_bulk);
	if (rows != NULL)
	{
		push_statement_snapshot();
		writer_start_streaming(writer);
		PopActiveSnapshot();
		spool_replay(rows, &replay.consumer);
	}
}

/* Write whatever has not been written yet. */
void
writer_write_held(Writer *writer)
{
	ErrorContextCallback context = {error_context_stack, explain_wide_row, writer};

	error_context_stack = &context;
	run_enter(writer->run, linitial(writer->reports));
	PushActiveSnapshot(run_snapshot(writer->run));
	if (!writer->is_streaming)
		write_held_rows(writer);
	if (writer->bulk != NULL)
		writer->tally.inserted = bulk_insert_flush(writer->bulk);
	PopActiveSnapshot();
	error_context_stack = context.previous;
}

static void
note_count(List **parts, int64 count, const char *what, bool even_if_zero)
{
	if (count > 0 || even_if_zero)
		*parts = lappend(*parts, psprintf(INT64_FORMAT " %s", count, what));
}

static void
note_tally(const Writer *writer, StepReport *report)
{
	OutputMode mode = writer->destination.mode;
	const Tally *tally = &writer->tally;
	List *parts = NIL;

	if (mode == MODE_UPSERT || mode == MODE_INSERT_NEW)
		note_count(&parts, tally->inserted, "inserted", true);
	note_count(&parts, tally->updated, "updated", mode == MODE_UPSERT || mode == MODE_UPDATE);
	note_count(&parts, tally->unchanged, mode == MODE_INSERT_NEW ? "already there" : "unchanged",
			   mode_uses_key(mode));
	note_count(&parts, tally->absent, "not found", false);
	note_count(&parts, tally->declined, "declined by a trigger, rule or policy", false);
	if (parts != NIL)
		run_note(writer->run, report, names_join(parts, ", "));
}

/* Complete the feeding steps' counts. */
void
writer_report(Writer *writer)
{
	StepReport *first = linitial(writer->reports);
	int64 skipped = writer->tally.unchanged + writer->tally.absent + writer->tally.declined;
	ListCell *cell;

	first->rows_skipped = skipped;
	note_tally(writer, first);
	for_each_from(cell, writer->reports, 1)
	{
		StepReport *report = lfirst(cell);

		report->rows_out = report->rows_in - report->rows_rejected;
		if (skipped == 0)
			continue;

		/* A statement does not say whose rows it skipped. */
		first->rows_in += report->rows_in;
		first->rows_rejected += report->rows_rejected;
		report->counted = false;
		run_note(writer->run, report, psprintf("counted with %s", first->step));
	}
	first->rows_out = first->rows_in - first->rows_rejected - skipped;
}
