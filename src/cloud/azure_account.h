/* azure_account.h: which container a path means, where it is, and what the user has set for it.
 *
 * All spellings of one container give the same AzureAccount. A path alone can lead only to Azure's
 * own storage domains, and always by TLS; any other host takes a setting or the environment. */
#ifndef SILT_CLOUD_AZURE_ACCOUNT_H
#define SILT_CLOUD_AZURE_ACCOUNT_H

#include "cloud/service.h"

/* What a connection string says, or the AZURE_STORAGE_* variables. Any member may be NULL. */
typedef struct {
    const char *name; /* In a DNS zone, with that: `account.z12`. */
    const char *domain;
    const char *endpoint;
    const char *key;
    const char *signature;
} AzureProfile;

typedef struct {
    const char *container;
    const char *name;
    const char *domain;    /* What follows `.blob.` or `.dfs.` */
    const char *endpoint;  /* Of the Blob service. */
    const char *authority; /* Where the users of this cloud sign in. */
    Properties settings;
    bool is_chosen; /* A setting or the environment names this account, or the endpoint. */

    /* Empty where they are meant for another account. */
    AzureProfile connection, environment;
} AzureAccount;

/* `authority` is `container@account.dfs.domain`, with `blob` or `dfs`, or a shorter form. */
MUST_CHECK Status azure_account_find(const Runtime *runtime, const char *authority, Arena *arena,
                                     AzureAccount *out, Error *error);

/* As in Hadoop: `name.container.host`, else `name.host`, else `name`. NULL if none is set. */
const char *azure_setting(const AzureAccount *account, const char *name);

#endif
