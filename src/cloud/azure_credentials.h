/* azure_credentials.h: finds how to sign in to an Azure storage account, and signs requests. */
#ifndef SILT_CLOUD_AZURE_CREDENTIALS_H
#define SILT_CLOUD_AZURE_CREDENTIALS_H

#include "cloud/azure_account.h"
#include "cloud/secret.h"

/* The first source that is set decides: if it fails, no other identity takes its place. The secret
 * has an account's `key`, or a bearer `token`, or a shared access signature as its `id`, or for
 * anonymous access nothing. Sets the service's `signed_in_by`. */
MUST_CHECK Status azure_find_secret(Service *service, const AzureAccount *account, Arena *arena,
                                    Secret *out, Error *error);

/* azure_signature.c. Adds the date, and what the secret calls for. `query` is that of the URL. */
MUST_CHECK Status azure_sign(Crypto *crypto, const AzureAccount *account, const Secret *secret,
                             const Properties *query, HttpRequest *request, Arena *arena,
                             Error *error);

#endif
