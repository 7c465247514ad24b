/*
 * statements.c
 *		The general path: writing held rows with real SQL statements.
 *
 * The modes with a key first sort the rows into new and changed ones, and then
 * insert and update those.  Unlike ON CONFLICT, that needs no unique index,
 * works on views and foreign tables, neither locks unchanged rows nor draws
 * sequence values for them, and lets new rows take the bulk path.  Two calls
 * cannot overlap, because each has taken its turn at the table.
 *
 * Where the key has a unique index, a probe does the sorting instead of queries.
 *
 * Every name and operator is qualified, so search_path has no say.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "core/names.h"
#include "core/table.h"
#include "output/kept_statements.h"
#include "output/key_hashes.h"
#include "output/key_probe.h"
#include "output/statements.h"

typedef enum StatementKind
{
	FIND_NEW,
	FIND_CHANGED,
	UPDATE_ROWS,
	INSERT_ROWS,
	NUMBER_OF_STATEMENTS
} StatementKind;

typedef struct Statement
{
	const char *sql;
	SPIPlanPtr plan;
	int64 planned_rows; /* the input's size when the plan was made */
} Statement;

struct Statements
{
	Writer *writer;
	MemoryContext scratch; /* for one call of statements_write */
	Shape *key;
	Oid index;				   /* to probe, if there is one */
	const char *read_compared; /* what a probe needs the rights for */
	const char *update_probed; /* UPDATE_ROWS for rows that are known to differ */
	Statement statements[NUMBER_OF_STATEMENTS];
	Spool *new_rows;
	Spool *changed_rows;
	Spool *missing_rows; /* for a second look at either */
};

/* Where the table's row t has the key of the input's row s. */
static char *
key_condition(const Shape *key)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < key->ncolumns; i++)
	{
		const Column *column = &key->columns[i];
		const char *name = quote_identifier(column->name);

		appendStringInfoString(&sql, i > 0 ? " AND " : "");
		generate_operator_clause(&sql, psprintf("t.%s", name), column->type,
								 lookup_type_cache(column->type, TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("s.%s", name), column->type);
	}
	return sql.data;
}

static void
compose_keyed_statements(Statements *statements)
{
	const Destination *destination = &statements->writer->destination;
	const char *table = table_sql_name(destination->table);
	Shape *others = shape_create();
	List *assignments = NIL;
	const char *matches;
	const char *differs;

	statements->key = shape_create();
	for (int i = 0; i < destination->columns->ncolumns; i++)
	{
		const Column *column = &destination->columns->columns[i];
		const char *name = quote_identifier(column->name);
		bool is_key = list_member_int(destination->key, i);

		shape_add_copy(is_key ? statements->key : others, column);
		if (!is_key)
			assignments = lappend(assignments, psprintf("%s = s.%s", name, name));
	}
	matches = key_condition(statements->key);
	statements->statements[FIND_NEW].sql =
		psprintf("SELECT * FROM " ROWS_RELATION " s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)",
				 table, matches);
	statements->read_compared = psprintf(
		"SELECT %s FROM %s WHERE false",
		qualified_columns(
			destination->mode == MODE_INSERT_NEW ? statements->key : destination->columns, ""),
		table);
	if (destination->mode == MODE_INSERT_NEW || assignments == NIL)
		return;

	/* Comparing images works for every type, and tells 1.0 from 1.00. */
	differs = psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					   qualified_columns(others, "t."), qualified_columns(others, "s."));
	statements->statements[FIND_CHANGED].sql = psprintf(
		"SELECT * FROM " ROWS_RELATION " s WHERE EXISTS (SELECT FROM %s t WHERE %s AND %s)", table,
		matches, differs);
	statements->update_probed = psprintf("UPDATE %s t SET %s FROM " ROWS_RELATION " s WHERE %s",
										 table, names_join(assignments, ", "), matches);
	statements->statements[UPDATE_ROWS].sql =
		psprintf("%s AND %s", statements->update_probed, differs);
}

/* This connects to SPI until statements_end, but leaves the memory context as it is. */
Statements *
statements_begin(Writer *writer)
{
	MemoryContext caller = CurrentMemoryContext;
	Statements *statements = palloc0(sizeof(Statements));

	statements->writer = writer;
	statements->scratch = AllocSetContextCreate(caller, "etl statements", ALLOCSET_DEFAULT_SIZES);
	if (writer->plan != NULL)
		statements->statements[INSERT_ROWS].sql = writer->plan->sql;
	if (mode_uses_key(writer->destination.mode))
	{
		compose_keyed_statements(statements);
		statements->new_rows = writer_create_spool(writer);
		statements->changed_rows = writer_create_spool(writer);
		statements->missing_rows = writer_create_spool(writer);
	}
	SPI_connect();
	MemoryContextSwitchTo(caller);
	return statements;
}

void
statements_end(Statements *statements)
{
	SPI_finish();
	MemoryContextDelete(statements->scratch);
}

/*
 * Run a statement over some rows.  A query reads through the active snapshot,
 * and adds its rows to "result".
 */
static int64
execute(Statement *statement, Spool *rows, Spool *result)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIExecuteOptions options = {0};
	int64 nrows = spool_count(rows);
	int code;

	/* SPI keeps its list of relations in the current memory context, which may be a brief one. */
	MemoryContextSwitchTo(GetMemoryChunkContext(rows));
	(void) SPI_unregister_relation(ROWS_RELATION);
	SPI_register_relation(spool_relation(rows));
	MemoryContextSwitchTo(caller);

	/* A plan for very many more or fewer rows could be ruinous. */
	if (statement->plan == NULL || nrows > 4096 + 8 * statement->planned_rows ||
		statement->planned_rows > 4096 + 8 * nrows)
	{
		if (statement->plan != NULL)
			SPI_freeplan(statement->plan);
		statement->plan = NULL;
		statement->plan = SPI_prepare(statement->sql, 0, NULL);
		statement->planned_rows = nrows;
	}
	if (result != NULL)
	{
		options.read_only = true;
		options.dest = CreateDestReceiver(DestTuplestore);
		SetTuplestoreDestReceiverParams(options.dest, result->store, caller, false, NULL, NULL);
	}
	code = SPI_execute_plan_extended(statement->plan, &options);
	if (code < 0)
		elog(ERROR, "could not run \"%s\": %s", statement->sql, SPI_result_code_string(code));
	if (result != NULL)
		options.dest->rDestroy(options.dest);
	MemoryContextSwitchTo(caller);
	return result ? spool_count(result) : (int64) SPI_processed;
}

static void
report_repeated_key(Consumer *self, const Batch *batch)
{
	const Shape *key = ((Spool *) self)->shape;

	ereport(ERROR, (errcode(ERRCODE_CARDINALITY_VIOLATION),
					errmsg("key %s occurs more than once in the input",
						   row_for_message(key, batch->rows, 0, key->ncolumns)),
					errhint("Keep one row for each key, for example with etl.step_distinct.")));
}

static void
search_for_repeated_key(Statements *statements, Spool *rows)
{
	const char *key = qualified_columns(statements->key, "s.");
	Statement find = {psprintf("SELECT %s FROM " ROWS_RELATION " s GROUP BY %s "
							   "HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1",
							   key, key)};
	Spool *repeated = spool_create(statements->writer->run, statements->key, "repeated");
	int level = NewGUCNestLevel();

	/* The planner expects 200 distinct keys, where all are: a sort suits that better. */
	(void) set_config_option("enable_hashagg", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
	execute(&find, rows, repeated);
	AtEOXact_GUC(true, level);
	repeated->consumer.consume = report_repeated_key;
	spool_replay(repeated, &repeated->consumer);
}

void
statements_refuse_repeated_keys(Statements *statements, Spool *rows)
{
	if (!key_hashes_all_differ(rows, statements->writer->destination.key))
		search_for_repeated_key(statements, rows);
}

static void
insert_rows(Statements *statements, Spool *rows, Tally *tally)
{
	int64 count = execute(&statements->statements[INSERT_ROWS], rows, NULL);

	/* A rule can make one row into several. */
	count = Min(count, spool_count(rows));
	tally->inserted += count;
	tally->declined += spool_count(rows) - count;
}

/* Put the rows whose key the snapshot does not show into "absent"; "changed" may be NULL. */
static void
find_rows(Statements *statements, Snapshot snapshot, Spool *rows, Spool *absent, Spool *changed)
{
	const Writer *writer = statements->writer;
	bool is_probed;

	spool_clear(absent);
	if (changed != NULL)
		spool_clear(changed);
	PushActiveSnapshot(snapshot);
	is_probed =
		OidIsValid(statements->index) &&
		key_probe_sort(writer->run, &writer->destination, statements->index, rows, absent, changed);
	if (!is_probed &&
		execute(&statements->statements[FIND_NEW], rows, absent) < spool_count(rows) &&
		changed != NULL)
		execute(&statements->statements[FIND_CHANGED], rows, changed);
	PopActiveSnapshot();
}

/* A key that is newer than the snapshot would be inserted twice, or rejected as a duplicate. */
static void
refuse_unseen_keys(Statements *statements)
{
	find_rows(statements, GetLatestSnapshot(), statements->new_rows, statements->missing_rows,
			  NULL);
	if (spool_count(statements->missing_rows) < spool_count(statements->new_rows))
		ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("could not serialize access due to a concurrently inserted key"),
						errhint("Run the transaction again.")));
}

/* Fill new_rows and changed_rows, and return the number of the others. */
static int64
sort_rows(Statements *statements, Spool *rows)
{
	const Destination *destination = &statements->writer->destination;

	CommandCounterIncrement();
	statements->index = key_probe_index(destination);
	if (OidIsValid(statements->index))
		check_rights_to_read(destination, statements->read_compared);
	find_rows(statements, GetTransactionSnapshot(), rows, statements->new_rows,
			  statements->update_probed != NULL ? statements->changed_rows : NULL);
	if (IsolationUsesXactSnapshot() && destination->mode != MODE_UPDATE)
		refuse_unseen_keys(statements);
	return spool_count(rows) - spool_count(statements->new_rows) -
		   spool_count(statements->changed_rows);
}

/* Rows that another transaction has deleted since the sorting join the new ones. */
static void
update_rows(Statements *statements, Tally *tally)
{
	Spool *rows = statements->changed_rows;
	int64 count;
	int64 missed;
	int64 deleted = 0;

	if (!OidIsValid(statements->index) ||
		!update_through_index(&statements->writer->destination, statements->update_probed, rows,
							  &count))
		count = execute(&statements->statements[UPDATE_ROWS], rows, NULL);

	/* Without a unique key, one row can update several. */
	missed = Max(spool_count(rows) - count, 0);
	if (missed > 0)
	{
		/* A trigger may have dropped the index. */
		statements->index = key_probe_index(&statements->writer->destination);
		find_rows(statements, GetTransactionSnapshot(), rows, statements->missing_rows, NULL);
		deleted = spool_count(statements->missing_rows);
	}
	tally->updated += spool_count(rows) - missed;
	if (deleted > 0 && deleted <= missed)
	{
		spool_replay(statements->missing_rows, &statements->new_rows->consumer);
		missed -= deleted;
	}
	tally->declined += missed;
}

static Spool *
write_by_mode(Statements *statements, Spool *rows, bool inserts, Tally *tally)
{
	Writer *writer = statements->writer;
	OutputMode mode = writer->destination.mode;

	if (mode_uses_key(mode))
	{
		tally->unchanged += sort_rows(statements, rows);
		rows = statements->new_rows;
	}
	if (statements->statements[UPDATE_ROWS].sql != NULL)
	{
		/* Updates go first, to free unique values, unless they may point to new rows. */
		bool inserts_first = mode == MODE_UPSERT && writer_refers_to_itself(writer);

		if (inserts_first)
		{
			insert_rows(statements, rows, tally);
			spool_clear(rows);
		}
		update_rows(statements, tally);
		if (inserts_first && spool_count(rows) == 0)
			return NULL;
	}

	if (mode == MODE_UPDATE)
		tally->absent += spool_count(rows);
	else if (inserts)
		insert_rows(statements, rows, tally);
	else
		return rows;
	return NULL;
}

/*
 * Write the rows as the mode says, and add to the tally.  Unless "inserts" is
 * set, the rows to insert are returned instead.
 */
Spool *
statements_write(Statements *statements, Spool *rows, bool inserts, Tally *tally)
{
	MemoryContext caller = MemoryContextSwitchTo(statements->scratch);

	MemoryContextReset(statements->scratch);
	rows = write_by_mode(statements, rows, inserts, tally);
	MemoryContextSwitchTo(caller);
	return rows;
}
