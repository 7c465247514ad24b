/*
 * plan_cache.c
 *		Keeping the plans of our statements from one call to the next.
 *
 * Planning the INSERT is a third of a small call's time.  The server's plan
 * cache notices changes to the table, its policies and the role; what it cannot
 * know is the types of the rows, so those are part of the key.
 */
#include "postgres.h"

#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/resowner.h"

#include "output/plan_cache.h"

/* A table's OID and the command choose the slot, which bounds the memory without bookkeeping. */
#define NUMBER_OF_SLOTS 64

typedef struct Slot
{
	char *key;
	CachedPlanSource *source;
} Slot;

static Slot slots[NUMBER_OF_SLOTS][CMD_INSERT - CMD_SELECT + 1];

/* Planning can call a function that calls us, which must not drop the plan in hand. */
static bool is_planning;

static char *
key_of(const Destination *destination, const char *sql)
{
	StringInfoData key;

	initStringInfo(&key);
	appendStringInfoString(&key, sql);
	for (int i = 0; i < destination->columns->ncolumns; i++)
	{
		const Column *column = &destination->columns->columns[i];

		appendStringInfo(&key, " %u/%d/%u", column->type, column->typmod, column->collation);
	}
	return key.data;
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
	const char *key = key_of(destination, sql);

	if (slot->key == NULL || strcmp(slot->key, key) != 0)
	{
		CachedPlanSource *source = create_source(sql, environment);
		Slot old = *slot;

		*slot = (Slot){MemoryContextStrdup(CacheMemoryContext, key), source};
		SaveCachedPlan(source);
		if (old.key != NULL)
		{
			pfree(old.key);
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
