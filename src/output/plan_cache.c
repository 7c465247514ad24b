/*
 * plan_cache.c
 *		Keeping the plans of our statements from one call to the next.
 *
 * Planning the INSERT is a third of a small call's time.  The server's plan
 * cache notices changes to the table, its policies and the role; what it cannot
 * know is the types of the rows, so those are part of the key.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/resowner.h"

#include "output/plan_cache.h"

/* A table's OID and the command choose the slot, which bounds the memory without bookkeeping. */
#define NUMBER_OF_SLOTS 64

typedef struct Slot
{
	Datum key;
	CachedPlanSource *source;
} Slot;

static Slot slots[NUMBER_OF_SLOTS][CMD_INSERT - CMD_SELECT + 1];

/* Planning can call a function that calls us, which must not drop the plan in hand. */
static bool is_planning;

/* A bytea: the text with its terminator, then the types. */
static Datum
key_of(const Destination *destination, const char *sql)
{
	StringInfoData key;

	pq_begintypsend(&key);
	pq_sendbytes(&key, sql, (int) strlen(sql) + 1);
	for (int i = 0; i < destination->columns->ncolumns; i++)
	{
		const Column *column = &destination->columns->columns[i];

		pq_sendint32(&key, column->type);
		pq_sendint32(&key, column->typmod);
		pq_sendint32(&key, column->collation);
	}
	return PointerGetDatum(pq_endtypsend(&key));
}

static CachedPlanSource *
create_source(const char *sql, QueryEnvironment *environment)
{
	RawStmt *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT));
	CachedPlanSource *source = CreateCachedPlan(statement, sql, CreateCommandTag(statement->stmt));

	CompleteCachedPlan(source,
					   pg_analyze_and_rewrite_fixedparams(statement, sql, NULL, 0, environment),
					   NULL, NULL, 0, NULL, NULL, 0, false);
	return source;
}

static CachedPlanSource *
find_source(CmdType command, const Destination *destination, const char *sql,
			QueryEnvironment *environment)
{
	Slot *slot = &slots[destination->table % NUMBER_OF_SLOTS][command - CMD_SELECT];
	Datum key = key_of(destination, sql);

	if (slot->source == NULL || !datumIsEqual(slot->key, key, false, -1))
	{
		CachedPlanSource *source = create_source(sql, environment);
		Slot old = *slot;
		MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

		*slot = (Slot){datumCopy(key, false, -1), source};
		MemoryContextSwitchTo(caller);
		SaveCachedPlan(source);
		if (old.source != NULL)
		{
			pfree(DatumGetPointer(old.key));
			DropCachedPlan(old.source);
		}
	}
	return slot->source;
}

static List *
copy_statements(CachedPlanSource *source, QueryEnvironment *environment)
{
	ResourceOwner owner = source->is_saved ? CurrentResourceOwner : NULL;
	CachedPlan *plan = GetCachedPlan(source, NULL, owner, environment);
	List *statements = copyObject(plan->stmt_list);

	ReleaseCachedPlan(plan, owner);
	return statements;
}

/*
 * The PlannedStmts of a SELECT, UPDATE or INSERT, in the current memory context.
 * Rules can make any number.
 */
List *
cached_statements(CmdType command, const Destination *destination, const char *sql,
				  QueryEnvironment *environment)
{
	List *volatile statements = NIL;

	if (is_planning)
		return copy_statements(create_source(sql, environment), environment);
	is_planning = true;
	PG_TRY();
	{
		statements =
			copy_statements(find_source(command, destination, sql, environment), environment);
	}
	PG_FINALLY();
	{
		is_planning = false;
	}
	PG_END_TRY();
	return statements;
}
