/* definition.h: SQL that is kept under a name, as a view or a function, and what it can see.
 *
 * A definition is parsed and bound anew at each use. It sees nothing of the statement around it.
 * A stored one means the same in every session, so it sees nothing temporary either. */
#ifndef SILT_PLAN_DEFINITION_H
#define SILT_PLAN_DEFINITION_H

#include "plan/bind.h"
#include "sql/ast_routine.h"

/* bind_definition.c */

/* The tree of an entry's text, in which every position is that of its use. */
MUST_CHECK const Relation *definition_parse_view(Binder *binder, const CatalogEntry *view,
                                                 int32_t position);
MUST_CHECK const Routine *definition_parse_function(Binder *binder, const CatalogEntry *function,
                                                    int32_t position);

/* Between these two, names are looked up as inside `entry`. One that depends on itself is refused.
 * `outside` takes what the second restores. */
MUST_CHECK Status definition_enter(Binder *binder, const CatalogEntry *entry, bool is_new,
                                   Binder *outside);
void definition_leave(Binder *binder, const Binder *outside);

/* Refuses a temporary `kind` of thing, such as "view", in a stored definition that is being made.
 */
MUST_CHECK Status check_temporary_use(Binder *binder, const char *kind, const char *name);

/* The variable whose name is the first `count` parts: `v`, `session.v` or `system.session.v`. */
Variable *find_variable(const Environment *environment, const Name *name, uint32_t count);
bool is_variable_name(const Name *name, uint32_t count);

/* The variable that a name starts with. `*value` is NULL if there is none. */
MUST_CHECK Status bind_variable(Binder *binder, const Name *name, const Expr **value,
                                uint32_t *parts_used);

/* bind_routine.c */

/* NULL if the session has none of that name. */
CatalogEntry *find_temporary_function(const Environment *environment, const char *name);

/* A free name gives ENTRY_NONE. */
MUST_CHECK Status find_stored_function(Binder *binder, const Name *name, CatalogEntry *out);

/* The function in SQL that a call names. `*out` is NULL if it names a built-in one or none. */
MUST_CHECK Status find_routine(Binder *binder, const Node *call, bool in_from,
                               const CatalogEntry **out);

MUST_CHECK const Expr *bind_routine_call(Binder *binder, const Scope *scope,
                                         const CatalogEntry *function, const Node *call);
MUST_CHECK Status bind_routine_table(Binder *binder, const CatalogEntry *function, const Node *call,
                                     Bound *out);

/* Binds the definition of a function that is being made, for its errors. */
MUST_CHECK Status check_routine(Binder *binder, const CatalogEntry *function,
                                const Routine *routine);

#endif
