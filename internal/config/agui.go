package config

// AGUIServer is the server part of an AG-UI agent's "server.tool" names in rules and approvals.
const AGUIServer = "agui"

func (c *validator) parseAGUIAgent(keyPath key, t agentTable, agent *Agent) (servers []string) {
	agent.URL = c.parseURL(keyPath.appendName("url"), t.URL)
	agent.Headers = c.parseHeaders(keyPath.appendName("headers_env"), t.HeadersEnv)
	c.checkModelHeaders(keyPath.appendName("headers_env"), t)
	return []string{AGUIServer}
}
