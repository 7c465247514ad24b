/*
 * slab.c
 *		Zeroed memory for many cells that all die with their context.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "nodes/memnodes.h"
#include "port/pg_bitutils.h"

#include "pivot/slab.h"

#define HUGE_PAGE_BYTES ((Size) 2 * 1024 * 1024)
#define MAX_SLAB_BYTES	(8 * HUGE_PAGE_BYTES)

/* A slab counts as used at once, so it takes only this share of the memory allowed. */
#define SLABS_IN_LIMIT 16

/*
 * Cells are hit at random, so many of them spend their time in page faults and
 * TLB misses unless the kernel backs them with huge pages.
 */
static void
ask_for_huge_pages(char *start, Size size)
{
#ifdef MADV_HUGEPAGE
	char *first = (char *) TYPEALIGN(HUGE_PAGE_BYTES, start);
	char *end = (char *) TYPEALIGN_DOWN(HUGE_PAGE_BYTES, start + size);

	if (first < end)
		(void) madvise(first, end - first, MADV_HUGEPAGE);
#endif
}

/* Slabs grow with their context.  The size is a multiple of a word. */
char *
slab_allocate(Slab *slab, Size size, MemoryContext memory)
{
	if (size > slab->left)
	{
		Size most = Min(get_hash_memory_limit() / SLABS_IN_LIMIT, MAX_SLAB_BYTES);

		slab->left = Max(size, pg_prevpower2_size_t(Min(4 * memory->mem_allocated + size, most)));
		slab->start = MemoryContextAlloc(memory, slab->left);
		ask_for_huge_pages(slab->start, slab->left);
	}
	slab->left -= size;
	return memset(slab->start + slab->left, 0, size);
}
