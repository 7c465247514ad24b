/*
 * output.c
 *		The order in which a run empties and writes its tables.
 *
 * All queries of a run read through one snapshot, so rows can usually be
 * written, and old ones deleted, while the sources are still being read.  Where
 * something could see that (a volatile function has snapshots of its own, and
 * TRUNCATE ignores snapshots), every writer holds its rows to the end instead.
 *
 * One trigger level spans the run, as it would span one statement with several
 * INSERTs: foreign keys between the targets are checked when all are written.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/evaluator.h"
#include "core/execute.h"
#include "core/names.h"
#include "core/table.h"
#include "output/bulk_insert.h"
#include "output/writer.h"

struct Outputs
{
	Run *run;
	List *writers;
	Writer *log; /* the reject table's, written last */
	bool has_begun;
	bool has_emptied;
};

Outputs *
outputs_create(Run *run)
{
	Outputs *outputs = palloc0(sizeof(Outputs));

	outputs->run = run;
	return outputs;
}

static bool
same_columns(const Destination *a, const Destination *b)
{
	if (a->columns->ncolumns != b->columns->ncolumns || !equal(a->key, b->key))
		return false;
	for (int i = 0; i < a->columns->ncolumns; i++)
	{
		if (strcmp(a->columns->columns[i].name, b->columns->columns[i].name) != 0)
			return false;
	}
	return true;
}

/* Appends go with one write by key; two of those could miss a key that both bring. */
static bool
modes_conflict(OutputMode a, OutputMode b)
{
	if (mode_empties_table(a) || mode_empties_table(b))
		return a != b;
	return mode_uses_key(a) && mode_uses_key(b);
}

/* The consumer takes rows of destination->columns. */
Consumer *
outputs_add(Outputs *outputs, StepReport *report, const Destination *destination)
{
	Writer *writer;
	ListCell *cell;

	foreach(cell, outputs->writers)
	{
		const Destination *other = &((Writer *) lfirst(cell))->destination;

		if (other->table != destination->table)
			continue;
		if (other->mode == destination->mode && same_columns(other, destination))
			return writer_add_feed(lfirst(cell), report);
		if (modes_conflict(other->mode, destination->mode))
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("two outputs write to %s in different ways", report->target),
					 errhint("Give them the same mode, and in a mode with a key the same key "
							 "and columns.")));
	}
	writer = writer_create(outputs->run, destination, outputs->run->rejects != NULL);
	outputs->writers = lappend(outputs->writers, writer);
	return writer_add_feed(writer, report);
}

/* The same for the reject table, whose own bad rows are errors. */
Consumer *
outputs_add_log(Outputs *outputs, StepReport *report, const Destination *destination)
{
	outputs->log = writer_create(outputs->run, destination, false);
	return writer_add_feed(outputs->log, report);
}

static bool
waits_for_another(const Writer *writer, const List *writers)
{
	ListCell *cell;

	foreach(cell, writer->referenced != NIL ? writers : NIL)
	{
		Oid table = ((Writer *) lfirst(cell))->destination.table;

		if (table != writer->destination.table && list_member_oid(writer->referenced, table))
			return true;
	}
	return false;
}

/* Referenced tables first; otherwise, and in a cycle, the flow's order. */
static List *
parents_first(const List *writers)
{
	List *left = list_copy(writers);
	List *ordered = NIL;

	while (left != NIL)
	{
		int next = 0;

		while (next < list_length(left) && waits_for_another(list_nth(left, next), left))
			next++;
		next %= list_length(left);
		ordered = lappend(ordered, list_nth(left, next));
		left = list_delete_nth_cell(left, next);
	}
	return ordered;
}

static bool
needs_emptying(const Writer *writer, OutputMode mode)
{
	return writer->destination.mode == mode && !writer->destination.is_new;
}

/* Tables with foreign keys between them can only be truncated together. */
static void
truncate_tables(Outputs *outputs)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, outputs->writers)
	{
		const Writer *writer = lfirst(cell);

		if (!needs_emptying(writer, MODE_TRUNCATE))
			continue;
		run_enter(outputs->run, linitial(writer->reports));
		names = lappend(names, table_sql_name(writer->destination.table));
	}
	if (names == NIL)
		return;
	evaluators_close_tables(outputs->run);
	execute_sql(psprintf("TRUNCATE %s", names_join(names, ", ")));
}

/*
 * Delete the rows that a snapshot shows, or without one all rows.  Where the
 * transaction keeps its first snapshot, a newer row is a serialization failure.
 */
static uint64
delete_rows(Oid table, Snapshot snapshot)
{
	const char *sql = psprintf("DELETE FROM %s", table_sql_name(table));
	Snapshot latest;
	uint64 count;

	if (!IsolationUsesXactSnapshot())
		return execute_in_snapshot(sql, snapshot, InvalidSnapshot);
	push_statement_snapshot();
	latest = RegisterSnapshot(GetLatestSnapshot());
	count = execute_in_snapshot(sql, latest, GetActiveSnapshot());
	PopActiveSnapshot();
	UnregisterSnapshot(latest);
	return count;
}

/* Rows go before the rows that they point to. */
static void
empty_tables(Outputs *outputs)
{
	List *writers = parents_first(outputs->writers);
	List *deleted = NIL;

	truncate_tables(outputs);
	for (int i = list_length(writers) - 1; i >= 0; i--)
	{
		const Writer *writer = list_nth(writers, i);
		StepReport *report = linitial(writer->reports);
		Oid table = writer->destination.table;
		uint64 count;

		if (!needs_emptying(writer, MODE_REPLACE) || list_member_oid(deleted, table))
			continue;
		run_enter(outputs->run, report);

		/* A flow that rewrites its target must not delete rows that came too late to be read. */
		count = delete_rows(table, footprint_reads_table(&outputs->run->reads, table)
									   ? run_snapshot(outputs->run)
									   : InvalidSnapshot);
		run_note(outputs->run, report, psprintf(UINT64_FORMAT " deleted", count));
		deleted = lappend_oid(deleted, table);
	}
	outputs->has_emptied = true;
}

/* No snapshot would protect a source from a trigger that truncates or rewrites it. */
static bool
emptying_fires_triggers(Oid table)
{
	bool fires = false;
	ListCell *cell;

	foreach(cell, find_all_inheritors(table, RowExclusiveLock, NULL))
	{
		Relation relation = relation_open(lfirst_oid(cell), NoLock);

		for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		{
			const Trigger *trigger = &relation->trigdesc->triggers[i];

			fires |= !trigger->tgisinternal &&
					 (TRIGGER_FOR_DELETE(trigger->tgtype) || TRIGGER_FOR_TRUNCATE(trigger->tgtype));
		}
		relation_close(relation, NoLock);
	}
	return fires;
}

/* Why no table may change until the sources have ended, or NULL. */
static const char *
reason_to_wait(const Outputs *outputs)
{
	const Footprint *reads = &outputs->run->reads;
	ListCell *cell;

	if (reads->may_see_writes)
		return "a volatile function could see the writes";
	foreach(cell, outputs->writers)
	{
		const Writer *writer = lfirst(cell);

		if (needs_emptying(writer, MODE_TRUNCATE) &&
			(reads->may_read || footprint_reads_foreign_table(reads) ||
			 footprint_reads_table(reads, writer->destination.table)))
			return "the flow may read a table that it truncates";
		if ((needs_emptying(writer, MODE_REPLACE) || needs_emptying(writer, MODE_TRUNCATE)) &&
			emptying_fires_triggers(writer->destination.table))
			return "a trigger could change the sources";
		if (needs_emptying(writer, MODE_REPLACE) && footprint_reads_foreign_table(reads))
			return "a foreign table could see the deletes";
	}
	return NULL;
}

/* Why this writer holds its rows until then, or NULL. */
static const char *
reason_to_hold(const Outputs *outputs, const Writer *writer)
{
	ListCell *cell;

	foreach(cell, outputs->writers)
	{
		const Destination *other = &((const Writer *) lfirst(cell))->destination;

		if (other->table == writer->destination.table && mode_uses_key(other->mode))
			return "keys are checked first";
	}
	if (spool_count(writer->held) > 0)
		return "a pivot's columns were not known yet";
	if (writer->can_reject && waits_for_another(writer, outputs->writers))
		return "its foreign keys point to another target";
	return NULL;
}

static bool
can_stream(const Outputs *outputs, const Writer *writer)
{
	return reason_to_hold(outputs, writer) == NULL && writer->plan->obstacle == NULL;
}

/* Call when the whole flow has been planned, and after the run has its snapshot. */
void
outputs_begin(Outputs *outputs)
{
	ListCell *cell;

	if (outputs->has_begun)
		return;
	outputs->has_begun = true;
	AfterTriggerBeginQuery();
	if (reason_to_wait(outputs) == NULL)
		empty_tables(outputs);

	/* One for all, so that no writer's functions see the rows that another has flushed so far. */
	push_statement_snapshot();
	foreach(cell, outputs->writers)
	{
		Writer *writer = lfirst(cell);

		/* Even a writer that waits should fail now, if its INSERT makes no sense. */
		writer_plan(writer);
		if (outputs->has_emptied && can_stream(outputs, writer))
			writer_start_streaming(writer);
	}
	PopActiveSnapshot();
}

/* Fire the AFTER triggers of all bulk inserts, as those of the last one would fire. */
static void
end_bulk_statements(Outputs *outputs, const List *writers)
{
	Snapshot snapshot = run_snapshot(outputs->run);
	ListCell *cell;

	foreach(cell, writers)
	{
		BulkInsert *bulk = ((Writer *) lfirst(cell))->bulk;

		if (bulk == NULL)
			continue;
		bulk_insert_end_statement(bulk);
		snapshot = bulk_insert_snapshot(bulk);
	}
	PushActiveSnapshot(snapshot);
	fire_after_triggers();
	PopActiveSnapshot();
}

/* Call when all sources have ended. */
void
outputs_finish(Outputs *outputs)
{
	List *writers = NIL;
	ListCell *cell;

	outputs_begin(outputs);
	if (!outputs->has_emptied)
		empty_tables(outputs);

	/* Statements and their triggers must find the streamed rows in place. */
	foreach(cell, outputs->writers)
	{
		if (((Writer *) lfirst(cell))->is_streaming)
			writers = lappend(writers, lfirst(cell));
	}
	writers = list_concat_unique_ptr(writers, parents_first(outputs->writers));
	if (outputs->log != NULL)
		writers = lappend(writers, outputs->log);

	foreach(cell, writers)
		writer_write_held(lfirst(cell));
	run_enter(outputs->run, list_length(outputs->writers) == 1
								? linitial(((Writer *) linitial(writers))->reports)
								: NULL);
	end_bulk_statements(outputs, writers);
	foreach(cell, writers)
	{
		Writer *writer = lfirst(cell);

		if (writer->bulk != NULL)
			bulk_insert_end(writer->bulk);
		writer_report(writer);
	}
	CommandCounterIncrement();
}

static char *
describe_path(const Outputs *outputs, const Writer *writer)
{
	OutputMode mode = writer->destination.mode;
	const char *held = reason_to_wait(outputs);
	const char *insert;

	if (mode == MODE_UPDATE)
		return "Write: UPDATE of the changed rows";
	if (writer->plan->obstacle != NULL)
		insert = psprintf("INSERT, because of %s", writer->plan->obstacle);
	else
		insert = "bulk insert";
	if (mode_uses_key(mode))
		return psprintf("Write: %snew rows by %s",
						mode == MODE_UPSERT ? "UPDATE of the changed rows; " : "", insert);
	held = held ? held : reason_to_hold(outputs, writer);
	if (held != NULL && writer->plan->obstacle == NULL)
		return psprintf("Write: bulk insert once the sources have ended, because %s", held);
	return psprintf("Write: %s", insert);
}

/* Add to each output's details which path it takes, and why. */
void
outputs_explain(Outputs *outputs)
{
	bool waits = reason_to_wait(outputs) != NULL;
	ListCell *cell;
	ListCell *report_cell;

	foreach(cell, outputs->writers)
	{
		Writer *writer = lfirst(cell);

		/* Whether a source may use workers depends on this. */
		writer_plan(writer);
		writer->is_streaming = !waits && can_stream(outputs, writer);
		foreach(report_cell, writer->reports)
		{
			StepReport *report = lfirst(report_cell);

			report->details = lappend(report->details, describe_path(outputs, writer));
		}
	}
}
