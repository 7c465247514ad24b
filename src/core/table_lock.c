/*
 * table_lock.c
 *		The locks that keep two calls from getting in each other's way.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "core/table_lock.h"

/* Classes of advisory locks.  SQL's own advisory locks use 1 and 2. */
#define LOCK_CLASS_NAME 0x6574
#define LOCK_CLASS_TURN 0x6575

static bool
lock_until_commit(uint32 key1, uint32 key2, uint16 lock_class, bool waits)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, key1, key2, lock_class);
	if (LockAcquire(&tag, ExclusiveLock, false, !waits) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	AcceptInvalidationMessages();
	return true;
}

/*
 * Wait for other transactions that took a turn at this table.  Writes that
 * depend on what the table holds do so; readers and plain inserts never wait.
 */
void
table_take_turn(Oid table)
{
	lock_until_commit(table, 0, LOCK_CLASS_TURN, true);
}

/*
 * The same after table_find.  Whoever has the turn may need the table to
 * itself, so this waits without the table's lock, and then returns false: the
 * caller must find the table again.
 */
bool
table_take_turn_locked(Oid table)
{
	if (lock_until_commit(table, 0, LOCK_CLASS_TURN, false))
		return true;
	UnlockRelationOid(table, RowExclusiveLock);
	table_take_turn(table);
	return false;
}

/* Wait for other transactions that set out to create a table of this name. */
void
table_lock_name(Oid schema, const char *name)
{
	lock_until_commit(schema, string_hash(name, NAMEDATALEN), LOCK_CLASS_NAME, true);
}

static void
check_truncate_right(const RangeVar *name, Oid table, Oid previous, void *arg)
{
	if (OidIsValid(table) && pg_class_aclcheck(table, GetUserId(), ACL_TRUNCATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(table)),
					   name->relname);
}

/* Take TRUNCATE's locks ahead of time, if there is such a table. */
void
table_lock_for_truncate(const RangeVar *name)
{
	Oid table;

	PreventCommandIfReadOnly("TRUNCATE TABLE");
	table = RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
									 check_truncate_right, NULL);
	if (OidIsValid(table))
		(void) find_all_inheritors(table, AccessExclusiveLock, NULL);
}
