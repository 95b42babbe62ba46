openapi: 3.1.0
info:
  title: Wheelhouse
  version: '1'
  description: >-
    Every route under /v1. See protocol.md for events and synchronization, team.md for roles,
    and limits.md for size and rate limits. A request with an unknown field is rejected. Later versions may add fields,
    event types and block types to responses. The schema of an application/x-ndjson body is that of each line.
servers:
  - url: http://127.0.0.1:8321
security:
  - token: []

paths:
  /v1/login:
    post:
      operationId: login
      tags: [credentials]
      summary: Exchange a link's secret, a pairing code or a token for the sign-in cookie and the Wheelhouse-Device-Secret header
      parameters: [{$ref: '#/components/parameters/key'}]
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Login'}}}}
      responses:
        '200': {$ref: '#/components/responses/Principal'}
        default: {$ref: '#/components/responses/Error'}
  /v1/logout:
    post:
      operationId: logout
      tags: [credentials]
      summary: Sign out
      security: []
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/me:
    get:
      operationId: me
      tags: [credentials]
      summary: Get the caller's identity and role
      responses:
        '200': {$ref: '#/components/responses/Principal'}
        default: {$ref: '#/components/responses/Error'}
  /v1/login-links:
    post:
      operationId: createLoginLink
      tags: [credentials]
      summary: Create a single-use sign-in link for the caller
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '201': {$ref: '#/components/responses/LoginLink'}
        default: {$ref: '#/components/responses/Error'}
  /v1/pairings:
    post:
      operationId: pair
      tags: [credentials]
      summary: Create a link, a QR code and a short code for pairing a phone
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Pairing'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/configuration:
    get:
      operationId: getConfiguration
      tags: [agents]
      summary: The state of the responding node's configuration, with the latest results of its checks. For owners
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Configuration'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/configuration/apply:
    post:
      operationId: applyConfiguration
      tags: [agents]
      summary: Put the responding node's held configuration in force. 409 if it has another digest. For owners
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ApplyConfiguration'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Configuration'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/configuration/checks:
    post:
      operationId: startConfigurationChecks
      tags: [agents]
      summary: Start checking every agent and MCP server, as doctor does. For owners
      responses:
        '202': {description: Started, content: {application/json: {schema: {$ref: '#/components/schemas/Configuration'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/tokens:
    get:
      operationId: listTokens
      tags: [credentials]
      summary: List the named tokens
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TokenList'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createToken
      tags: [credentials]
      summary: Create a token. Only this response contains its secret
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewToken'}}}}
      responses:
        '201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/tokens/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    delete:
      operationId: revokeToken
      tags: [credentials]
      summary: Revoke a token, by id or name
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/machines:
    get:
      operationId: listMachines
      tags: [credentials]
      summary: List the machines. Create a token with the runner role to add one, and revoke that token to remove it
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MachineList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/mcp-sign-ins:
    get:
      operationId: listMCPSignIns
      tags: [credentials]
      summary: List the MCP servers that need or have an OAuth sign-in
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MCPSignInList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/mcp-sign-ins/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    delete:
      operationId: deleteMCPSignIn
      tags: [credentials]
      summary: Delete an MCP server's tokens, and ask its authorization server to revoke them
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/mcp-sign-ins/{id}/authorize:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: beginMCPSignIn
      tags: [credentials]
      summary: Begin a sign-in, which the same user must complete within 10 minutes
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MCPAuthorization'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/mcp-callback:
    post:
      operationId: finishMCPSignIn
      tags: [credentials]
      summary: Complete a sign-in with the query that the authorization server sent to /settings. Repeating a successful request is safe
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/MCPCallback'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MCPSignIn'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/devices:
    get:
      operationId: listDevices
      tags: [devices]
      summary: List the caller's signed-in browsers
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/DeviceList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/devices/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    delete:
      operationId: revokeDevice
      tags: [devices]
      summary: Sign out one of the caller's browsers
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/announcement:
    delete:
      operationId: dismissAnnouncement
      tags: [devices]
      summary: Dismiss this device's notice of a new sign-in or token
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/push:
    get:
      operationId: getPushKey
      tags: [devices]
      summary: Get the server's public key for Web Push subscriptions
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/PushKey'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: startPushes
      tags: [devices]
      summary: Subscribe this browser to pushes. Requires a browser sign-in
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PushSubscription'}}}}
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: stopPushes
      tags: [devices]
      summary: Unsubscribe this browser from pushes
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/people:
    get:
      operationId: listPeople
      tags: [team]
      summary: List the users
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/PersonList'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: invite
      tags: [team]
      summary: Invite a user
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Invite'}}}}
      responses:
        '201': {$ref: '#/components/responses/LoginLink'}
        default: {$ref: '#/components/responses/Error'}
  /v1/people/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    patch:
      operationId: setRole
      tags: [team]
      summary: Change a user's role. The id is the user's name
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SetRole'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Person'}}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: removePerson
      tags: [team]
      summary: Remove a user
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/people/{id}/link:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: createLinkFor
      tags: [team]
      summary: Create a sign-in link for a user, and void their unused links
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '201': {$ref: '#/components/responses/LoginLink'}
        default: {$ref: '#/components/responses/Error'}
  /v1/removed-people:
    get:
      operationId: listRemovedPeople
      tags: [team]
      summary: List the removed users
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/PersonList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/people/{id}/restore:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: restorePerson
      tags: [team]
      summary: Restore a removed user, with their role and sessions
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '201': {$ref: '#/components/responses/LoginLink'}
        default: {$ref: '#/components/responses/Error'}
  /v1/audit:
    get:
      operationId: exportAudit
      tags: [team]
      summary: Download the audit log
      responses:
        '200': {description: OK, content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/AuditRecord'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents:
    get:
      operationId: listAgents
      tags: [agents]
      summary: List the agents
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/AgentList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/choices:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listAgentChoices
      tags: [agents]
      summary: List the models, efforts, modes and options that a session can select. A cache miss calls the provider or starts the agent
      parameters:
        - {name: model, in: query, schema: {type: string}, description: The model whose efforts and options are listed. The default model if omitted or not offered}
        - {name: folder, in: query, schema: {type: string}, description: A coding agent's working directory. The first root by default}
        - {name: refresh, in: query, schema: {type: boolean}, description: Bypass the cache}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/AgentChoices'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/checkout:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getCheckout
      tags: [agents]
      summary: Describe the git checkout that contains a coding agent's directory, and whether it can have a worktree
      parameters: [{name: folder, in: query, schema: {type: string}, description: The first root by default}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Checkout'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/folders:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listFolders
      tags: [agents]
      summary: List the subdirectories of a directory within a coding agent's roots
      parameters: [{name: path, in: query, schema: {type: string}, description: The first root by default}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Folders'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/commands:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listAgentCommands
      tags: [agents]
      summary: List a coding agent's slash commands. Starts the agent's process unless they are cached
      parameters: [{name: folder, in: query, schema: {type: string}, description: The first root by default}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/SlashCommandList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/files:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: findAgentFiles
      tags: [agents]
      summary: Find paths in a directory within a coding agent's roots
      parameters: [{name: folder, in: query, schema: {type: string}, description: The first root by default}, {name: q, in: query, schema: {type: string}, description: Part of a path}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/PathList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/files:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: findSessionFiles
      tags: [sessions]
      summary: Find paths in the session's directory
      parameters: [{name: q, in: query, schema: {type: string}, description: Part of a path}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/PathList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/file:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: readSessionFile
      tags: [sessions]
      summary: Read a file in the session's directory
      parameters: [{name: path, in: query, required: true, schema: {type: string}}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/File'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/image:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: readSessionImage
      tags: [sessions]
      summary: Read a PNG, JPEG, GIF or WebP file in the session's directory
      parameters: [{name: path, in: query, required: true, schema: {type: string}}, {name: v, in: query, schema: {type: string}, description: Ignored. The page changes it to bypass its cache}]
      responses:
        '200': {description: OK, content: {image/png: {}, image/jpeg: {}, image/gif: {}, image/webp: {}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/sessions:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listAgentSessions
      tags: [agents]
      summary: List a coding agent's own stored sessions. Starts the agent's process
      parameters: [{name: folder, in: query, schema: {type: string}, description: The first root by default}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/AgentSessionList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/stream:
    get:
      operationId: stream
      tags: [sync]
      summary: Open the WebSocket
      parameters: [{name: topic, in: query, schema: {type: array, items: {type: string}}, description: Each value subscribes to that topic with ref 0}]
      responses:
        '101': {description: The server sends Frames and receives Commands}
        default: {$ref: '#/components/responses/Error'}
  /v1/runner:
    get:
      operationId: connectRunner
      tags: [sync]
      summary: Open a runner's WebSocket
      parameters: [{name: version, in: query, required: true, schema: {type: integer}, description: The runner's protocol version}]
      responses:
        '101': {description: The messages are internal to wheelhouse runner and the server}
        default: {$ref: '#/components/responses/Error'}
  /v1/inbox:
    get:
      operationId: getInbox
      tags: [sync]
      summary: Get the counts and the first pages of sessions
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/InboxSnapshot'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions:
    get:
      operationId: listSessions
      tags: [sessions]
      summary: List sessions
      parameters:
        - {name: waiting, in: query, schema: {type: boolean}, description: Only sessions with pending approvals}
        - {name: archived, in: query, schema: {type: boolean}, description: Only archived sessions}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/InfoPage'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createSession
      tags: [sessions]
      summary: Start a session
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewSession'}}}}
      responses:
        '201': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/import:
    post:
      operationId: importSession
      tags: [sessions]
      summary: Import a session from an export
      parameters:
        - {$ref: '#/components/parameters/key'}
        - {name: agent_id, in: query, schema: {type: string}, description: Required unless the log names an agent}
      requestBody: {required: true, content: {application/x-ndjson: {}}}
      responses:
        '201': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getSession
      tags: [sessions]
      summary: Get a session's info
      responses:
        '200': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
    patch:
      operationId: renameSession
      tags: [sessions]
      summary: Rename a session
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Rename'}}}}
      responses:
        '200': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSession
      tags: [sessions]
      summary: Delete a session
      parameters:
        - {$ref: '#/components/parameters/key'}
        - {name: worktree, in: query, schema: {type: string, enum: [keep, discard]}, description: "Required if the session's worktree has uncommitted files, unmerged commits or an open run"}
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/events:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listEvents
      tags: [sessions]
      summary: Read the log. Pass next_cursor as before_seq, or as after_seq if order is asc
      parameters:
        - {name: after_seq, in: query, schema: {type: integer}, description: Exclusive}
        - {name: before_seq, in: query, schema: {type: integer}, description: Exclusive}
        - {name: order, in: query, schema: {type: string, enum: [desc, asc]}, description: desc by default}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/EventPage'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: sendInput
      tags: [sessions]
      summary: Send or withdraw a message, retry a run, or summarise the history
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Input'}}}}
      responses:
        '200': {$ref: '#/components/responses/Receipt'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: cancelRun
      tags: [sessions]
      summary: Stop a run
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Cancel'}}}}
      responses:
        '200': {$ref: '#/components/responses/Receipt'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/snapshot:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getSnapshot
      tags: [sync]
      summary: Read Active, one segment, or the events after after_seq. Pass at most one of the seq parameters
      parameters:
        - {$ref: '#/components/parameters/before_sequence'}
        - {$ref: '#/components/parameters/at_seq'}
        - {name: after_seq, in: query, schema: {type: integer}, description: The seq of the client's last event}
        - {name: after_id, in: query, schema: {type: string}, description: The id of that event}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Snapshot'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/transcript:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getTranscript
      tags: [sessions]
      summary: Read the messages of Active or of one segment
      parameters:
        - {$ref: '#/components/parameters/before_sequence'}
        - {$ref: '#/components/parameters/at_seq'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TranscriptPage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/export:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: exportSession
      tags: [sessions]
      summary: Download a session
      parameters: [{name: format, in: query, schema: {type: string, enum: [jsonl, markdown]}, description: jsonl by default}]
      responses:
        '200': {description: OK, content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/ExportLine'}}, text/markdown: {}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/blobs/{blob}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/blob'}]
    get:
      operationId: getBlob
      tags: [sessions]
      summary: Get an image, a file or the full content of a long text
      responses:
        '200': {description: OK, content: {text/plain: {}, image/*: {}, application/octet-stream: {}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/changes:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listChanges
      tags: [sessions]
      summary: List the changed files of the session's directory
      parameters:
        - {$ref: '#/components/parameters/scope'}
        - {$ref: '#/components/parameters/seq'}
        - {name: first_page, in: query, schema: {type: boolean}, description: Include the first page of the first file}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ChangeList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/changes/file:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getFileDiff
      tags: [sessions]
      summary: Get a page of one changed file's hunks
      parameters:
        - {$ref: '#/components/parameters/scope'}
        - {$ref: '#/components/parameters/seq'}
        - {$ref: '#/components/parameters/version'}
        - {name: path, in: query, required: true, schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}, description: The previous page's next_offset}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/FileDiffPage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/changes/image:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getChangedImage
      tags: [sessions]
      summary: Get the old or the new version of a changed image
      parameters:
        - {$ref: '#/components/parameters/scope'}
        - {$ref: '#/components/parameters/seq'}
        - {$ref: '#/components/parameters/version'}
        - {name: path, in: query, required: true, schema: {type: string}}
        - {name: side, in: query, schema: {enum: [old, new], default: new}}
      responses:
        '200': {description: OK, content: {image/png: {}, image/jpeg: {}, image/gif: {}, image/webp: {}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/restore:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: previewRestore
      tags: [sessions]
      summary: Get what a restore would change
      parameters:
        - {name: seq, in: query, required: true, schema: {type: integer, minimum: 1}}
        - {name: path, in: query, schema: {type: array, items: {type: string}}, description: Repeated for each file or directory}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RestorePreview'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: restoreFiles
      tags: [sessions]
      summary: Make the files what they were before a message, or undo a restore
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Restore'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RestoreResult'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/commit:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: commitFiles
      tags: [sessions]
      summary: Commit uncommitted files
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Commit'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/CommitResult'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/marks:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: markSession
      tags: [sessions]
      summary: Mark a session as read, pinned or archived, for the caller only
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Mark'}}}}
      responses:
        '200': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/worktree:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getWorktreeStatus
      tags: [sessions]
      summary: Count the uncommitted files and unmerged commits in a session's worktree
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/WorktreeStatus'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/merge:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: mergeWorktree
      tags: [sessions]
      summary: Merge the commits in a session's worktree into its checkout. A conflict gets 409 with error.files, and changes nothing
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Merge'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/MergeResult'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/fork:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: forkSession
      tags: [sessions]
      summary: Start a new session from a message
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Fork'}}}}
      responses:
        '201': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/versions:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: listMessageVersions
      tags: [sessions]
      summary: List the session's messages that have other versions in its family of forks
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/MessageVersions'}}}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/share:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: shareSession
      tags: [team]
      summary: Share a session with the team, or make it private
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Share'}}}}
      responses:
        '200': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/settings:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: chooseSettings
      tags: [agents]
      summary: Select the session's model, effort, mode or options, which apply from the next model request
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Settings'}}}}
      responses:
        '200': {$ref: '#/components/responses/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/uploads:
    post:
      operationId: upload
      tags: [sessions]
      summary: Upload an image, a PDF or a UTF-8 text file to attach to a message
      parameters:
        - {$ref: '#/components/parameters/key'}
        - {name: name, in: query, required: true, schema: {type: string}, description: The file's name}
      requestBody: {required: true, content: {'*/*': {}}}
      responses:
        '201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Upload'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/search:
    get:
      operationId: search
      tags: [sessions]
      summary: Search for titles, then events, that contain every word
      description: A page that has a next_cursor can be short or empty.
      parameters:
        - {name: q, in: query, schema: {type: string}, description: Events that contain each quoted phrase come first}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/SearchPage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/usage:
    get:
      operationId: listDailyUsage
      tags: [sessions]
      summary: Tokens and reported costs by day and agent, of the sessions that the caller can read
      description: The latest day is first, and days without usage are omitted.
      parameters:
        - {name: days, in: query, description: 'The number of days, including today', schema: {type: integer, minimum: 1, maximum: 366, default: 30}}
        - {name: time_zone, in: query, description: An IANA time zone name, schema: {type: string, default: UTC}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/DailyUsage'}}}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/highlight:
    post:
      operationId: highlight
      tags: [sessions]
      summary: Highlight code. Returns each block's chunks, or fewer chunks or null if the rest is not highlighted
      requestBody: {required: true, content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/CodeBlock'}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: array, items: {type: [array, 'null'], items: {$ref: '#/components/schemas/CodeChunk'}}}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/approvals:
    get:
      operationId: listApprovals
      tags: [approvals]
      summary: List every pending request, oldest first
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ApprovalList'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: ask
      tags: [approvals]
      summary: Request approval as a program
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Ask'}}}}
      responses:
        '201': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/approvals/{call_id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/call_id'}]
    get:
      operationId: getApproval
      tags: [approvals]
      summary: Get a request
      parameters: [{name: wait, in: query, schema: {type: string}, description: 'How long to wait while the request is pending, such as 30s'}]
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: resolve
      tags: [approvals]
      summary: Decide a request. The first decision wins
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Resolve'}}}}
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: withdrawApproval
      tags: [approvals]
      summary: Withdraw the caller's own request
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/approvals/{call_id}/claim:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/call_id'}]
    post:
      operationId: claim
      tags: [approvals]
      summary: Claim an allowed request before acting on it. Succeeds once
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/approvals/{call_id}/result:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/call_id'}]
    post:
      operationId: report
      tags: [approvals]
      summary: Report the result of a claimed request
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/approvals/{call_id}/renew:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/call_id'}]
    post:
      operationId: renewApproval
      tags: [approvals]
      summary: Keep a terminal agent's request pending for another 20 s
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/terminal/approvals:
    post:
      operationId: askForTerminal
      tags: [approvals]
      summary: Request approval for a coding agent that runs in a terminal. Needs the agent role
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TerminalAsk'}}}}
      responses:
        '201': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Error'}
  /v1/terminal/results:
    post:
      operationId: reportTerminalResult
      tags: [approvals]
      summary: Report that a terminal agent's call has ended
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TerminalResult'}}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/terminal/withdrawals:
    post:
      operationId: withdrawTerminalApprovals
      tags: [approvals]
      summary: Withdraw a terminal session's pending requests
      parameters: [{$ref: '#/components/parameters/key'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TerminalSession'}}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/history:
    get:
      operationId: listHistory
      tags: [approvals]
      summary: List requests that are no longer pending, newest first
      parameters:
        - {name: agent, in: query, schema: {type: string}}
        - {name: tool, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string, enum: [allowed, denied, voided]}}
        - {name: q, in: query, schema: {type: string}, description: "Words and quoted phrases, all of which must match"}
        - {name: format, in: query, schema: {type: string, enum: [csv, jsonl]}, description: Download every match}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/HistoryPage'}}, application/x-ndjson: {schema: {$ref: '#/components/schemas/Approval'}}, text/csv: {}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/rules:
    get:
      operationId: listRules
      tags: [approvals]
      summary: List the rules
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/RuleList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/rules/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    delete:
      operationId: revokeRule
      tags: [approvals]
      summary: Revoke a rule
      parameters: [{$ref: '#/components/parameters/key'}]
      responses:
        '204': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: A browser instead sends both the cookie and the Wheelhouse-Device-Secret header from /v1/login. The cookie's name differs between installations.

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    call_id: {name: call_id, in: path, required: true, schema: {type: string}}
    blob: {name: blob, in: path, required: true, schema: {type: string}}
    key: {name: Idempotency-Key, in: header, schema: {type: string}, description: A retry with the same key gets the first response and changes nothing}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The previous page's next_cursor}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    before_sequence: {name: before_sequence, in: query, schema: {type: integer, minimum: 2}, description: Read the segment before this seq}
    scope: {name: scope, in: query, schema: {enum: [session, turn, uncommitted], default: session}}
    seq: {name: seq, in: query, schema: {type: integer, minimum: 1}, description: 'With scope=turn, the changes_summarized event of a turn'}
    version: {name: version, in: query, schema: {type: string}, description: The version of a list of changes}
    at_seq: {name: at_seq, in: query, schema: {type: integer, minimum: 1}, description: Read the part of the log that contains this seq}

  responses:
    Done: {description: Done}
    Info: {description: The session, content: {application/json: {schema: {$ref: '#/components/schemas/Info'}}}}
    Approval: {description: The request's current state, content: {application/json: {schema: {$ref: '#/components/schemas/Approval'}}}}
    Principal: {description: The caller, content: {application/json: {schema: {$ref: '#/components/schemas/Principal'}}}}
    LoginLink: {description: A single-use link, content: {application/json: {schema: {$ref: '#/components/schemas/LoginLink'}}}}
    Receipt: {description: The command's effect, content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}}
    Error: {description: An error, content: {application/json: {schema: {$ref: '#/components/schemas/ErrorBody'}}}}

  # A schema whose name ends in Fields is only ever a part of others.
  schemas:
    Role: {type: string, enum: [owner, member, viewer, agent, runner]}
    Decision: {type: string, enum: [allow, deny]}
    ApprovalState: {type: string, enum: [pending, allowed, denied, voided]}
    ErrorBody: {type: object, required: [error], properties: {error: {$ref: '#/components/schemas/Error'}}}
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [invalid, unauthenticated, incomplete_sign_in, forbidden, not_found, not_allowed, conflict, too_large, key_reused, rate_limited, internal, unavailable]}
        message: {type: string, description: States the cause and the remedy}
        approval: {$ref: '#/components/schemas/Approval', description: Set if a decision or a claim arrived too late}
        files: {type: array, items: {type: string}, description: The files that prevented a merge}
        retry_after: {type: integer, description: 'Seconds after which the same request may succeed, as in the Retry-After header'}
    Login: {type: object, required: [token], properties: {token: {type: string}}}
    PrincipalFields:
      type: object
      required: [id, name, role, person]
      properties:
        id: {type: string, description: Identifies the credential}
        name: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        person: {type: string, description: The owner of the sessions that this credential creates}
        until: {type: string, format: date-time, description: When a browser's sign-in expires}
    Principal: {allOf: [{$ref: '#/components/schemas/PrincipalFields'}]}
    Configuration:
      type: object
      required: [loaded_at, agents]
      properties:
        path: {type: string, description: Absent if the agents come from flags}
        loaded_at: {type: string, format: date-time}
        error: {type: string, description: "Why the file's current content was rejected. The settings from loaded_at stay in force"}
        held: {$ref: '#/components/schemas/HeldConfiguration'}
        agents: {type: array, items: {$ref: '#/components/schemas/AgentStatus'}}
    HeldConfiguration:
      type: object
      description: Valid content of the file that an agent or MCP server could have written. It waits for an owner's review
      required: [digest, content, content_in_force]
      properties:
        digest: {type: string}
        content: {type: string}
        content_in_force: {type: string}
    ApplyConfiguration:
      type: object
      required: [digest]
      properties:
        digest: {type: string, description: The digest of the held configuration that the owner reviewed}
    AgentStatus:
      type: object
      required: [id, kind]
      properties:
        id: {type: string}
        kind: {type: string}
        servers: {type: array, items: {type: string}, description: The names of its MCP servers}
        checking: {type: boolean}
        checked_at: {type: string, format: date-time, description: Absent until the checks have finished once for the settings in force}
        checks: {type: array, items: {$ref: '#/components/schemas/Check'}}
    Check:
      type: object
      required: [status, text]
      properties:
        server: {type: string, description: Absent for a check of the agent itself}
        status: {type: string, enum: [passed, warning, failed]}
        text: {type: string}
    Token:
      allOf: [{$ref: '#/components/schemas/PrincipalFields'}]
      required: [created_at]
      properties:
        created_at: {type: string, format: date-time}
        token: {type: string, description: 'The secret, returned only at creation'}
    Machine:
      type: object
      required: [id, name, token_id, added_by, created_at, connected, agent_ids]
      properties:
        id: {type: string, description: Follows the @ in the ids of the machine's agents}
        name: {type: string}
        token_id: {type: string}
        added_by: {type: string, description: 'The user who created the token, and by default the only user of its agents'}
        created_at: {type: string, format: date-time}
        connected: {type: boolean}
        host_name: {type: string, description: 'Reported by the runner, and not verified'}
        last_contact_at: {type: string, format: date-time, description: Absent until the runner first connects}
        agent_ids: {type: array, items: {type: string}}
    NewToken:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        keep_sessions: {type: boolean, description: Take over the identity and sessions of the last revoked token with this name}
    MCPSignIn:
      type: object
      required: [id, agent_id, server, host, state]
      properties:
        id: {type: string, description: Changes with the server's url or client_id}
        agent_id: {type: string}
        server: {type: string}
        host: {type: string}
        state: {type: string, enum: [required, signed_in, expired, unused]}
        signed_in_by: {type: string}
        signed_in_at: {type: string, format: date-time}
    MCPSignInList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/MCPSignIn'}}}}
    MCPAuthorization: {type: object, required: [url], properties: {url: {type: string, description: The authorization server's sign-in page}}}
    MCPCallback:
      type: object
      required: [state]
      properties:
        state: {type: string}
        code: {type: string}
        iss: {type: string}
        error: {type: string}
        error_description: {type: string}
    LinkFields:
      type: object
      required: [url, expires_at]
      properties:
        url: {type: string, format: uri}
        user: {type: string, description: The name of the user or token that the link signs in}
        expires_at: {type: string, format: date-time}
    LoginLink: {allOf: [{$ref: '#/components/schemas/LinkFields'}]}
    Pairing:
      allOf: [{$ref: '#/components/schemas/LinkFields'}]
      required: [code, qr]
      properties:
        code: {type: string}
        qr: {type: string, description: 'The link as an image, in a data URL'}
        local: {type: boolean, description: The link works only on the server's own machine}
    Device:
      type: object
      required: [id, name, created_at, notified]
      properties:
        id: {type: string}
        name: {type: string}
        created_at: {type: string, format: date-time}
        notified: {type: boolean, description: The device has a push subscription}
    PushKey: {type: object, required: [public_key], properties: {public_key: {type: string, description: The applicationServerKey}}}
    PushSubscription:
      type: object
      required: [endpoint, keys]
      properties:
        endpoint: {type: string, format: uri}
        keys: {$ref: '#/components/schemas/PushKeys'}
    PushKeys: {type: object, required: [p256dh, auth], properties: {p256dh: {type: string}, auth: {type: string}}}
    Person:
      type: object
      required: [name, role]
      properties:
        id: {type: string, description: 'Identifies the user in sessions and the audit log: the name, or NAME#N if a removed user had the name before'}
        name: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        single_sign_on: {type: boolean}
        created_at: {type: string, format: date-time}
    Invite: {type: object, required: [name, role], properties: {name: {type: string}, role: {type: string, enum: [owner, member, viewer]}}}
    SetRole: {type: object, required: [role], properties: {role: {type: string, enum: [owner, member, viewer]}}}
    Share: {type: object, required: [shared], properties: {shared: {type: boolean}}}
    AuditRecord:
      type: object
      required: [at, actor, action]
      properties:
        at: {type: string, format: date-time}
        actor: {type: string}
        action: {type: string, description: team.md lists the actions}
        subject: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        rule: {$ref: '#/components/schemas/Rule'}
        approval: {$ref: '#/components/schemas/Approval'}
    Agent:
      type: object
      required: [id, kind, description]
      properties:
        id: {type: string}
        kind: {type: string, enum: [openai, anthropic, acp, agui, demo]}
        machine: {type: string, description: The name of the machine that offers the agent. Absent for an agent on the server}
        machine_offline: {type: boolean, description: The machine's runner is not connected}
        description: {type: string}
        model: {type: string, description: The configured model. Absent for a coding agent}
        has_choices: {type: boolean, description: Its sessions accept Settings}
        compacts: {type: boolean, description: The agent accepts the compact command}
        images: {type: boolean, description: The agent accepts attached images}
        pdfs: {type: boolean, description: The agent accepts attached PDFs}
        files: {type: boolean, description: Attached text files reach it}
        forks: {type: boolean, description: Its sessions can be forked}
        queues_input: {type: boolean, description: "Input during a run waits for the turn to end, unless the session's offer has steers"}
        unsandboxed_servers: {type: array, items: {type: string}, description: "The MCP servers that have sandbox = false, or \"agent\" for a coding agent that has it"}
        scripted: {type: boolean, description: "The demo, which has no real model"}
        read_only: {type: boolean, description: The caller may not send to it}
        context_window: {type: integer}
        roots: {type: array, items: {type: string}, description: The directories under which a coding agent's sessions may start}
    Folders:
      type: object
      required: [path, names]
      properties:
        path: {type: string}
        parent: {type: string, description: Absent if the parent directory is outside the roots}
        names: {type: array, items: {type: string}}
        truncated: {type: boolean}
    FileVersion: {type: object, required: [path, hash], properties: {path: {type: string}, hash: {type: string, description: 'Opaque, and empty if the file does not exist'}}}
    FileTransition: {type: object, required: [path, old_hash, new_hash], properties: {path: {type: string}, old_hash: {type: string}, new_hash: {type: string}}}
    Checkout:
      type: object
      required: [is_repository]
      properties:
        is_repository: {type: boolean}
        branch: {type: string}
        worktree_error: {type: string, description: Why a worktree cannot be created}
        run_open: {type: boolean, description: A session has an open run in the checkout}
    WorktreeStatus:
      type: object
      required: [uncommitted_files, unmerged_commits]
      properties:
        branch: {type: string}
        target_branch: {type: string, description: The branch that the checkout is on}
        uncommitted_files: {type: integer}
        unmerged_commits: {type: integer}
        shared: {type: boolean, description: Another session works in the worktree}
    Merge: {type: object, properties: {target_branch: {type: string, description: 'If set, the merge is refused unless the checkout is on this branch'}}}
    BranchMergeFields:
      type: object
      required: [target_branch, commit, commit_count]
      properties:
        branch: {type: string}
        target_branch: {type: string}
        commit: {type: string, description: The commit at target_branch after the merge}
        commit_count: {type: integer}
    BranchMerge: {allOf: [{$ref: '#/components/schemas/BranchMergeFields'}]}
    MergeResult: {allOf: [{$ref: '#/components/schemas/BranchMergeFields'}], required: [seq], properties: {seq: {type: integer}}}
    Worktree:
      type: object
      required: [branch, directory, checkout, project]
      properties:
        branch: {type: string}
        directory: {type: string, description: The top level of the worktree}
        checkout: {type: string, description: The top level of the checkout from which it was created}
        project: {type: string, description: The directory in checkout that corresponds to the session's folder}
    AgentSession:
      type: object
      required: [id, folder]
      properties:
        id: {type: string, description: Pass as continue when creating a session to resume this one}
        folder: {type: string}
        title: {type: string}
        updated_at: {type: string, format: date-time}
        session_id: {type: string, description: The Wheelhouse session that already continues it}
    Settings:
      type: object
      properties:
        mode: {type: string}
        model: {type: string}
        effort: {type: string, description: '"default" restores the configured effort of a model agent'}
        options: {$ref: '#/components/schemas/OptionValues'}
    OptionValues: {type: object, additionalProperties: {type: string}, description: 'A choice id for each option id. A boolean option has "true" or "false"'}
    AgentChoices:
      type: object
      required: [offer, defaults]
      properties:
        offer: {$ref: '#/components/schemas/Offer'}
        defaults: {$ref: '#/components/schemas/Settings'}
        error: {type: string, description: 'Why the list could not be loaded. The offer is then the previous one, or has only the configured model'}
        mode_forbidden: {type: boolean, description: The caller may not select a mode or a restricted option for a new session}
    Option:
      type: object
      required: [id, name]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        choices: {type: array, items: {$ref: '#/components/schemas/Choice'}}
        boolean: {type: boolean}
        restricted: {type: boolean, description: Selecting it needs the same permission as selecting a mode}
    AgentState:
      type: object
      properties:
        session_id: {type: string, description: The agent's own id for the session}
        mode: {type: string}
        model: {type: string}
        mode_chosen: {type: boolean, description: A user selected the mode}
        effort: {type: string}
        effort_chosen: {type: boolean, description: A user selected the effort}
        options: {$ref: '#/components/schemas/OptionValues', description: 'In an event, an empty value removes an option'}
        chosen_options: {$ref: '#/components/schemas/OptionValues', description: The options that a user selected}
        context_used: {type: integer}
        context_window: {type: integer}
        reported_cost: {$ref: '#/components/schemas/Cost', description: "The agent's cumulative cost, which it may reset. The session's cost is the sum of its events' usage."}
        offer: {$ref: '#/components/schemas/Offer', description: Omitted in session lists}
    Offer:
      type: object
      properties:
        modes: {type: array, items: {$ref: '#/components/schemas/Choice'}}
        models: {type: array, items: {$ref: '#/components/schemas/Choice'}}
        for_model: {type: string, description: The model that efforts and options were listed for}
        efforts: {type: array, items: {$ref: '#/components/schemas/Choice'}}
        options: {type: array, items: {$ref: '#/components/schemas/Option'}}
        commands: {type: array, items: {$ref: '#/components/schemas/SlashCommand'}}
        steers: {type: boolean, description: Input reaches the agent during its turn}
        images: {type: boolean}
        no_pdfs: {type: boolean, description: The agent rejects attached PDFs}
        forks: {type: boolean, description: "The session can be forked at its last message, while no run is in progress"}
    Choice: {type: object, required: [id, name], properties: {id: {type: string}, name: {type: string}, description: {type: string}, group: {type: string}}}
    SlashCommand: {type: object, required: [name], properties: {name: {type: string}, description: {type: string}, hint: {type: string}}}
    SlashCommandList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/SlashCommand'}}}}
    PathList: {type: object, required: [items], properties: {items: {type: array, items: {type: string}, description: At most 50 relative paths with the best match first. A directory ends with a slash}}}
    File:
      type: object
      required: [path, kind, size]
      properties:
        path: {type: string}
        kind: {enum: [text, image, binary]}
        size: {type: integer}
        text: {type: string}
        truncated: {type: boolean, description: The file is over 1 MB and text holds its first lines}
    PlanStep:
      type: object
      required: [text, status]
      properties:
        text: {type: string}
        status: {type: string, description: 'pending, in_progress or completed'}
    NewSession:
      type: object
      required: [agent_id]
      properties:
        agent_id: {type: string}
        text: {type: string, description: The first message}
        attachments: {type: array, items: {type: string}, description: Ids of uploads}
        folder: {type: string, description: A coding agent's working directory}
        worktree: {type: boolean, description: 'Work in a new git worktree of folder, on a new branch'}
        worktree_if_busy: {type: boolean, description: Work in a new worktree only if another session has an open run in the checkout}
        mode: {type: string}
        model: {type: string}
        effort: {type: string}
        options: {$ref: '#/components/schemas/OptionValues'}
        continue: {type: string, description: The id of an AgentSession in that directory}
    Rename: {type: object, required: [display_name], properties: {display_name: {type: string}}}
    Mark: {type: object, properties: {read_seq: {type: integer, description: Never decreases}, pinned: {type: boolean}, archived: {type: boolean}}}
    Fork:
      type: object
      required: [seq]
      properties:
        seq: {type: integer, description: The message's seq}
        mode: {type: string, enum: [fork, edit, regenerate], description: fork by default}
        text: {type: string, description: For edit}
    MessageVersions:
      type: object
      required: [seq, versions, index]
      properties:
        seq: {type: integer, description: The message's seq in the requested session}
        versions: {type: array, items: {$ref: '#/components/schemas/MessageVersion'}, description: Oldest first}
        index: {type: integer, description: The index of the requested session's version}
    MessageVersion:
      type: object
      required: [session_id, seq]
      properties:
        session_id: {type: string, description: The most recently updated session that contains the version}
        seq: {type: integer, description: "The message's seq, or that of the session_forked event if no reply has been logged yet"}
    Upload:
      type: object
      required: [id, name, mime_type, size]
      properties:
        id: {type: string}
        name: {type: string}
        mime_type: {type: string}
        size: {type: integer}
    Input:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [input, withdraw, retry, compact]}
        text: {type: string, description: For input}
        attachments: {type: array, items: {type: string}, description: 'For input: ids of uploads'}
        input_id: {type: string, description: For withdraw}
        run_id: {type: string, description: For retry}
    Cancel: {type: object, properties: {run_id: {type: string, description: The current run by default}}}
    Receipt:
      type: object
      required: [outcome, seq]
      properties:
        outcome: {type: string, enum: [new_run, steered, withdrawn, cancelling, not_running]}
        seq: {type: integer, description: The log's last seq after the command}
        run_id: {type: string}
        input_id: {type: string}
    Info:
      type: object
      required: [id, revision, agent_id, display_name, is_running, approvals]
      properties:
        id: {type: string}
        revision: {type: integer, description: Taken from one server-wide counter}
        deleted: {type: boolean, description: 'Permanent. If set, only id and revision are valid'}
        agent_id: {type: string, description: Empty if the session holds a program's requests}
        display_name: {type: string}
        owner: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        is_running: {type: boolean}
        machine: {type: string, description: The name of the machine on which the agent runs. Absent for an agent on the server}
        folder: {type: string}
        worktree: {$ref: '#/components/schemas/Worktree'}
        agent: {$ref: '#/components/schemas/AgentState'}
        shared: {type: boolean}
        onlooker: {type: boolean, description: The caller may not decide the session's requests}
        unedited: {type: boolean, description: 'The caller may decide them, but not edit their arguments'}
        cards_only: {type: boolean, description: A private session whose requests the caller may decide}
        authors: {type: array, items: {type: string}}
        origin_id: {type: string, description: The session that it was forked from}
        family_id: {type: string, description: "Shared by a session, its forks and their forks. It is the id of the first of them"}
        origin_seq: {type: integer}
        imported_through: {type: integer, description: The last imported seq. Authors and deciders up to it are not verified}
        news_seq: {type: integer, description: Unread if greater than read_seq}
        usage: {$ref: '#/components/schemas/UsageTotal'}
        read_seq: {type: integer}
        pinned: {type: boolean}
        archived: {type: boolean}
        approvals: {type: array, items: {$ref: '#/components/schemas/Event'}, description: 'The pending approval_requested events. Except in GET /v1/sessions/{id}, one over 8 KB is a summary with omitted_bytes'}
        stale_files: {type: object, additionalProperties: {type: array, items: {type: string}}, description: 'By call id, the files that changed after a pending edit was requested'}
        settled: {type: array, items: {$ref: '#/components/schemas/Settlement'}, description: 'Only on the socket: the requests that have just stopped being pending'}
    Settlement:
      type: object
      required: [call_id, state]
      properties:
        call_id: {type: string}
        state: {$ref: '#/components/schemas/ApprovalState'}
        resolved_by: {type: string}
    Counts: {type: object, required: [sessions, approvals], properties: {sessions: {type: integer}, approvals: {type: integer}}}
    InboxSnapshot:
      type: object
      required: [revision, counts, recent, waiting]
      properties:
        revision: {type: integer}
        counts: {$ref: '#/components/schemas/Counts'}
        recent: {$ref: '#/components/schemas/InfoPage', description: 'Unarchived sessions, including all pinned ones'}
        waiting: {$ref: '#/components/schemas/InfoPage', description: Sessions with pending approvals}
    RequestFields:
      type: object
      properties:
        server: {type: string}
        tool: {type: string}
        arguments: {}
        args_hash: {type: string, description: 'Identifies the server, tool and arguments'}
        expires_at: {type: string, format: date-time}
        title: {type: string}
        action: {$ref: '#/components/schemas/Action'}
        preamble: {type: string, description: The end of the agent's text before the call}
        hints: {type: array, items: {type: string}, description: The tool's unverified annotations}
        schema: {description: The JSON Schema against which edits and answers are validated}
        question: {type: boolean, description: A form to fill in}
        grants: {type: array, items: {$ref: '#/components/schemas/Scope'}, description: The scopes that a decision's always field can select. The first is the default}
        unsandboxed: {type: boolean, description: "The call would run in a process that has sandbox = false"}
        file_versions: {type: array, items: {$ref: '#/components/schemas/FileVersion'}, description: The content on which an edit is based}
        after_call_id: {type: string, description: "The previous call of the same reply to the same server. Once allowed, this call waits for that one to end."}
        terminal: {type: boolean, description: "The agent runs in a terminal, whose own prompt can decide the call instead"}
        path_targets: {type: array, items: {type: string}, description: The files that a terminal agent's call can access}
        duration: {enum: [turn], description: "Allowing grants permissions that a coding agent keeps until its turn ends. No rule allows such a request."}
    Action:
      type: object
      description: A tool call in the same fields for every agent. It is derived from the arguments, and absent from events of earlier versions
      required: [kind]
      properties:
        kind: {type: string, enum: [read, search, edit, execute, fetch, plan, subagent, other]}
        tool: {type: string, description: 'server.tool. Absent for a coding agent'}
        paths: {type: array, items: {type: string}, description: Relative to the session's directory if inside it}
        diffs: {type: array, items: {$ref: '#/components/schemas/FileDiff'}}
        command: {type: string}
        subject: {type: string, description: "A search's pattern, a fetch's URL or a subagent's task"}
        title: {type: string, description: Set only if no other field describes the call}
        steps: {type: array, items: {$ref: '#/components/schemas/PlanStep'}}
        markdown: {type: string, description: A plan proposed to the user}
        truncated: {type: boolean, description: 'Over 32 KB: hunks, steps and markdown are omitted, and command is a prefix'}
    FileDiff:
      type: object
      required: [path, status, additions, deletions]
      properties:
        path: {type: string, description: "Relative to the session's directory, or absolute if outside it"}
        old_path: {type: string}
        status: {type: string, enum: [added, modified, deleted, renamed]}
        additions: {type: integer}
        deletions: {type: integer}
        hunks: {type: array, items: {$ref: '#/components/schemas/Hunk'}}
    Hunk:
      type: object
      required: [old_start, new_start, lines]
      properties:
        old_start: {type: integer, description: 0 if the position is unknown}
        new_start: {type: integer}
        lines: {type: array, items: {type: string}, description: "Each begins with a space, + or -"}
        old_lacks_newline: {type: boolean}
        new_lacks_newline: {type: boolean}
    ParentCall:
      type: object
      description: The call that started the subagent which made this call
      required: [call_id]
      properties:
        call_id: {type: string}
        title: {type: string}
    EventFields:
      allOf: [{$ref: '#/components/schemas/RequestFields'}]
      required: [seq, id, type]
      properties:
        seq: {type: integer}
        id: {type: string}
        created_at: {type: string, format: date-time}
        type: {type: string, description: protocol.md lists the types and the fields of each}
        agent_id: {type: string}
        display_name: {type: string}
        origin_id: {type: string}
        origin_seq: {type: integer}
        machine: {type: string}
        folder: {type: string}
        agent: {$ref: '#/components/schemas/AgentState'}
        plan: {type: array, items: {$ref: '#/components/schemas/PlanStep'}}
        message: {$ref: '#/components/schemas/Message'}
        interrupted: {type: boolean}
        usage: {$ref: '#/components/schemas/Usage'}
        input_id: {type: string}
        stranded: {type: boolean}
        omitted_bytes: {type: integer, description: 'Marks the summary of a large pending request in an info, and is the approximate size of that request'}
        run_id: {type: string}
        error: {type: string}
        compact: {type: boolean}
        call_id: {type: string}
        decision: {$ref: '#/components/schemas/Decision'}
        resolved_by: {type: string}
        deny_message: {type: string}
        rule: {type: string}
        content: {type: array, items: {$ref: '#/components/schemas/Block'}}
        is_error: {type: boolean}
        outcome_unknown: {type: boolean, description: "With is_error, the tool gave no reliable result and may have taken effect. Without it, a coding agent's call continues in the background."}
        exit_status: {type: integer, description: "On the tool_result of a command, if the coding agent reported it. Nonzero implies is_error."}
        text: {type: string}
        through_seq: {type: integer}
        checkpoint: {type: string, description: The id of a git commit that holds the working tree}
        commit: {type: string}
        restored_seq: {type: integer}
        changes: {$ref: '#/components/schemas/ChangeSummary'}
        stale_files: {type: array, items: {type: string}}
        merge: {$ref: '#/components/schemas/BranchMerge'}
        file_transitions: {type: array, items: {$ref: '#/components/schemas/FileTransition'}}
        code: {enum: [history_imported, prompt_refused, agent_initiated, call_cancelled, call_started, call_paused, agent_title, sandbox_blocked, stale_edit, checkpoint_failed, stop_pending], description: "Classifies an event. Branch on this, never on the text."}
    Event: {allOf: [{$ref: '#/components/schemas/EventFields'}]}
    ExportLine:
      allOf: [{$ref: '#/components/schemas/EventFields'}]
      properties:
        blobs: {type: object, additionalProperties: {$ref: '#/components/schemas/ExportedBlob'}, description: By id}
    ChangedFileFields:
      type: object
      required: [path, status, additions, deletions, version]
      properties:
        path: {type: string, description: Relative to the session's directory}
        old_path: {type: string, description: Only for a renamed file}
        status: {enum: [added, modified, deleted, renamed]}
        additions: {type: integer}
        deletions: {type: integer}
        hunks: {type: array, items: {$ref: '#/components/schemas/Hunk'}, description: Absent in lists}
        version: {type: string, description: Equal for equal old and new contents}
        binary: {type: boolean, description: 'The file is not text, or exceeds 8 MB'}
        submodule: {type: boolean}
        old_mode: {type: string}
        new_mode: {type: string}
    ChangedFile: {allOf: [{$ref: '#/components/schemas/ChangedFileFields'}]}
    ChangeList:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/ChangedFile'}, description: 'At most 3,000, sorted by path'}
        total: {$ref: '#/components/schemas/ChangeSummary'}
        unavailable: {enum: [no_machine, no_directory, no_repository, no_git, no_checkpoint]}
        version: {type: string}
        restore_seq: {type: integer, description: The seq with which a restore reverts a file of this list}
        incomplete_restore_seq: {type: integer, description: The seq that undoes a restore that did not finish}
        first_page: {$ref: '#/components/schemas/FileDiffPage', description: 'The first page of items[0], on request. It may be absent even then, as for a binary file or one over 256 KB'}
    FileDiffPage:
      allOf: [{$ref: '#/components/schemas/ChangedFileFields'}]
      required: [old_size, new_size]
      properties:
        next_offset: {type: integer, description: Absent on the last page}
        old_size: {type: integer}
        new_size: {type: integer}
        too_large: {type: boolean}
        image: {type: boolean}
        lines_truncated: {type: boolean}
        syntax: {type: array, items: {type: string}, description: "Syntax highlighting of the first lines of the first page. Each element has one character per byte after the line's prefix: the suffix of an hl- class, or a space"}
    Restore:
      type: object
      required: [seq]
      properties:
        seq: {type: integer, description: "A user message, a list's restore_seq, or a files_restored event to undo"}
        paths: {type: array, items: {type: string}, description: Files or directories. The default is all}
        version: {type: string, description: "A preview's version. The restore is refused if it would now differ"}
    RestoredFile:
      allOf: [{$ref: '#/components/schemas/ChangedFileFields'}]
      properties:
        edited_by_others: {type: boolean}
        skipped: {enum: [submodule, ignored, obstructed]}
    RestorePreview:
      type: object
      required: [items, total, version]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/RestoredFile'}}
        total: {$ref: '#/components/schemas/ChangeSummary'}
        version: {type: string}
        run_open: {type: boolean}
    RestoreResult:
      type: object
      required: [items, total, seq]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/RestoredFile'}}
        total: {$ref: '#/components/schemas/ChangeSummary'}
        seq: {type: integer, description: 'The files_restored event, or 0 if no file changed'}
    Commit:
      type: object
      required: [message]
      properties:
        message: {type: string}
        paths: {type: array, items: {type: string}, description: Files or directories. The default is all uncommitted files}
    CommitResult:
      type: object
      required: [commit, total, seq]
      properties:
        commit: {type: string}
        total: {$ref: '#/components/schemas/ChangeSummary'}
        seq: {type: integer}
    ChangeSummary:
      type: object
      required: [files, additions, deletions]
      properties:
        files: {type: integer}
        additions: {type: integer}
        deletions: {type: integer}
        paths: {type: array, items: {type: string}, description: The first 20 paths}
    ExportedBlob: {type: object, required: [mime_type, data], properties: {mime_type: {type: string}, data: {type: string, contentEncoding: base64}}}
    Message:
      type: object
      required: [id, role, content]
      properties:
        id: {type: string}
        role: {type: string, enum: [user, assistant]}
        content: {type: array, items: {$ref: '#/components/schemas/Block'}}
        author: {type: string, description: Who sent a user message}
        provider: {description: Opaque provider data that is sent back in later requests}
    Block:
      type: object
      required: [type, data]
      properties:
        type: {type: string, description: 'text, reasoning, tool_call, image or file'}
        data: {$ref: '#/components/schemas/BlockData'}
    BlockData:
      type: object
      properties:
        text: {type: string}
        id: {type: string}
        name: {type: string}
        arguments: {}
        own: {type: boolean}
        title: {type: string}
        action: {$ref: '#/components/schemas/Action'}
        parent: {$ref: '#/components/schemas/ParentCall'}
        blob: {type: string}
        size: {type: integer}
        mime_type: {type: string}
        tail: {type: string, description: The end of a tool output whose text is only a prefix}
        provider: {}
    Usage:
      type: object
      required: [input_tokens, output_tokens]
      properties:
        input_tokens: {type: integer, description: Includes cached_tokens}
        cached_tokens: {type: integer}
        output_tokens: {type: integer}
        cost: {$ref: '#/components/schemas/Cost'}
    UsageTotalFields:
      type: object
      required: [input_tokens, cached_tokens, output_tokens]
      properties:
        input_tokens: {type: integer, description: Includes cached_tokens}
        cached_tokens: {type: integer}
        output_tokens: {type: integer}
        costs: {type: array, items: {$ref: '#/components/schemas/Cost'}, description: One sum for each currency. Absent if no cost was reported}
    UsageTotal:
      description: The usage of a session's own events, without those that a fork or an import copied
      allOf: [{$ref: '#/components/schemas/UsageTotalFields'}]
    DailyUsage:
      allOf: [{$ref: '#/components/schemas/UsageTotalFields'}]
      required: [date, agent_id]
      properties:
        date: {type: string, format: date}
        agent_id: {type: string}
    Cost:
      type: object
      description: An amount of money that an agent or a provider reported
      required: [amount, currency]
      properties:
        amount: {type: number}
        currency: {type: string, description: An ISO 4217 code}
    Draft:
      type: object
      required: [id, revision, content]
      properties:
        id: {type: string}
        revision: {type: integer}
        content: {type: array, items: {$ref: '#/components/schemas/Block'}}
    Snapshot:
      type: object
      required: [events, open, draft, next_before_sequence]
      properties:
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}
        open: {type: array, items: {$ref: '#/components/schemas/Event'}, description: Earlier events of open runs and queued input}
        draft: {anyOf: [{$ref: '#/components/schemas/Draft'}, {type: 'null'}]}
        next_before_sequence: {type: [integer, 'null']}
        continuity: {type: string, enum: [resumed, skipped, diverged]}
        info: {$ref: '#/components/schemas/Info', description: Set only for Active}
    TranscriptPage:
      type: object
      required: [messages, approvals, is_running, next_before_sequence]
      properties:
        messages: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        approvals: {type: array, items: {$ref: '#/components/schemas/Event'}}
        is_running: {type: boolean}
        next_before_sequence: {type: [integer, 'null']}
    Entry:
      type: object
      required: [id, seq, revision, role, message, tool_calls]
      properties:
        id: {type: string}
        seq: {type: integer}
        revision: {type: integer, description: The seq of the last event that changed it}
        role: {type: string, enum: [user, assistant]}
        message: {$ref: '#/components/schemas/Message'}
        interrupted: {type: boolean}
        tool_calls: {type: array, items: {$ref: '#/components/schemas/ToolCall'}}
    ToolCall:
      type: object
      required: [id, name, arguments, approval, result]
      properties:
        id: {type: string}
        name: {type: string}
        arguments: {description: The original arguments}
        approval: {anyOf: [{$ref: '#/components/schemas/ApprovalState'}, {type: 'null'}], description: Null if the call has no approval request}
        dispatched: {type: boolean}
        may_be_running: {type: boolean, description: "The agent may be running the call itself, and may still request approval for it."}
        own: {type: boolean}
        title: {type: string}
        action: {$ref: '#/components/schemas/Action'}
        parent: {$ref: '#/components/schemas/ParentCall'}
        stale_files: {type: array, items: {type: string}, description: The files that changed after this edit was requested. It is never dispatched}
        progress: {$ref: '#/components/schemas/Event'}
        request: {$ref: '#/components/schemas/Event'}
        resolution: {$ref: '#/components/schemas/Event'}
        result: {anyOf: [{$ref: '#/components/schemas/Event'}, {type: 'null'}]}
    Hit:
      type: object
      required: [session_id, session_name, seq, type, created_at, snippet, matches]
      properties:
        session_id: {type: string}
        session_name: {type: string}
        seq: {type: integer}
        type: {type: string}
        created_at: {type: string, format: date-time}
        call_id: {type: string, description: The tool call that contains the match}
        snippet: {type: string}
        matches: {type: array, items: {type: array, items: {type: integer}, minItems: 2, maxItems: 2}, description: Byte ranges in the snippet}
    CodeBlock:
      type: object
      required: [language, chunks]
      properties:
        language: {type: string}
        before: {type: string, description: Code that precedes the first chunk and gives the lexer context}
        chunks: {type: array, items: {type: string}}
    CodeChunk:
      type: object
      required: [html]
      properties:
        html: {type: string}
        carry: {type: integer, description: The number of bytes to pass as before when requesting the next chunk}
    Approval:
      allOf: [{$ref: '#/components/schemas/RequestFields'}]
      required: [session_id, session_name, agent_id, call_id, seq, created_at, state, outcome]
      properties:
        cards_only: {type: boolean, description: The caller cannot open the session}
        session_id: {type: string}
        session_name: {type: string}
        agent_id: {type: string}
        machine: {type: string}
        folder: {type: string}
        call_id: {type: string}
        seq: {type: integer}
        created_at: {type: string, format: date-time}
        original_arguments: {description: Set if arguments were edited}
        state: {$ref: '#/components/schemas/ApprovalState'}
        decision: {$ref: '#/components/schemas/Decision'}
        resolved_by: {type: string}
        resolved_at: {type: string, format: date-time}
        deny_message: {type: string}
        rule: {type: string}
        outcome: {type: string, enum: [not_run, waiting, dispatched, succeeded, failed, unknown], description: "waiting is for an allowed call that follows after_call_id; dispatched means that it may have run; unknown is for a question, and for an allowed request that was imported or has not been claimed"}
        exit_status: {type: integer, description: Set for a failed command if its agent reported the status}
        imported: {type: boolean}
    Ask:
      type: object
      required: [tool]
      properties:
        tool: {type: string}
        arguments: {type: object}
        title: {type: string}
        timeout: {type: string, description: A duration such as 10m after which the request is denied}
        schema: {description: A JSON Schema that enables editing the arguments}
        key: {type: string, description: A caller's requests with the same key share a session}
    Resolve:
      type: object
      required: [decision]
      properties:
        decision: {$ref: '#/components/schemas/Decision'}
        args_hash: {type: string, description: The decision is rejected unless this equals the request's args_hash}
        deny_message: {type: string}
        arguments: {type: object, description: 'An edit, or the answer to a question'}
        always: {$ref: '#/components/schemas/Grant', description: Also creates a rule}
    Report: {type: object, properties: {text: {type: string}, is_error: {type: boolean}}}
    TerminalSessionFields:
      type: object
      required: [program, key]
      properties:
        program: {type: string, description: "The agent's name, such as claude"}
        key: {type: string, description: The agent's own id for its session}
    TerminalSession: {allOf: [{$ref: '#/components/schemas/TerminalSessionFields'}]}
    TerminalAsk:
      allOf: [{$ref: '#/components/schemas/TerminalSessionFields'}]
      required: [directory, tool]
      properties:
        machine: {type: string, description: Stored from the session's first request}
        directory: {type: string, description: An absolute path. Stored from the session's first request}
        working_directory: {type: string, description: Where this call runs}
        server: {enum: [agent], description: "Set if tool is a kind, such as execute, instead of the tool's own name"}
        tool: {type: string}
        arguments: {type: object}
        editable: {type: boolean, description: The agent accepts edited arguments}
        path_targets: {type: array, items: {type: string}, description: "The files that the call can access, as absolute paths without symbolic links. Directory rules match these"}
    TerminalResult:
      allOf: [{$ref: '#/components/schemas/TerminalSessionFields'}]
      properties:
        fingerprint: {type: string, description: "Identifies the call; see docs/hooks.md"}
        duration_ms: {type: integer}
        is_error: {type: boolean}
        exit_status: {type: integer}
    ScopeFields: {type: object, required: [kind], properties: {kind: {type: string, enum: [exact, prefix, folder, tool]}, value: {type: string}}}
    Scope: {allOf: [{$ref: '#/components/schemas/ScopeFields'}]}
    Grant:
      allOf: [{$ref: '#/components/schemas/ScopeFields'}]
      required: [reach]
      properties:
        reach: {type: string, enum: [session, agent]}
    Rule:
      type: object
      required: [effect, agent_id, tool, scope]
      properties:
        id: {type: string, description: Absent for a rule from the configuration}
        effect: {type: string, enum: [deny, always_ask, allow]}
        agent_id: {type: string}
        session_id: {type: string}
        session_name: {type: string}
        tool: {type: string}
        scope: {$ref: '#/components/schemas/Scope'}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
    Frame:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [hello, subscribed, refused, overflowed, announced, agents_changed, heartbeat, event, part, delta, session]}
        topic: {type: string}
        ref: {type: integer}
        error: {$ref: '#/components/schemas/Error'}
        heads: {type: object, additionalProperties: {$ref: '#/components/schemas/Head'}}
        protocol: {type: integer}
        build: {type: string}
        server_time: {type: string, format: date-time}
        announcement: {type: string}
        event: {$ref: '#/components/schemas/Event'}
        active_from: {type: integer}
        more: {type: boolean}
        message_id: {type: string}
        revision: {type: integer}
        part_id: {type: integer}
        part: {$ref: '#/components/schemas/Block'}
        text: {type: string}
        session: {$ref: '#/components/schemas/Info'}
        change: {$ref: '#/components/schemas/Counts'}
        retained_approvals: {type: integer, description: 'If present, session.approvals has only new requests, which follow this many of the previous revision'}
    Head:
      type: object
      properties:
        seq: {type: integer}
        draft_id: {type: string}
        draft_revision: {type: integer}
        info_revision: {type: integer}
    Command:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [subscribe, unsubscribe, ping]}
        topic: {type: string}
        ref: {type: integer}
    InfoPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Info'}}
        next_cursor: {type: [string, 'null']}
    EventPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Event'}}
        next_cursor: {type: [integer, 'null']}
    HistoryPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Approval'}}
        next_cursor: {type: [string, 'null']}
    SearchPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Hit'}}
        next_cursor: {type: [string, 'null']}
    TokenList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Token'}}}}
    MachineList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Machine'}}}}
    DeviceList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Device'}}}}
    PersonList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Person'}}}}
    AgentList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Agent'}}}}
    AgentSessionList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/AgentSession'}}}}
    ApprovalList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Approval'}}}}
    RuleList: {type: object, required: [items], properties: {items: {type: array, items: {$ref: '#/components/schemas/Rule'}}}}
