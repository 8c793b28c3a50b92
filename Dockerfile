# An image with cryo, git and one agent CLI. Build it from a folder that holds the built package:
#   docker build --build-arg AGENT=@openai/codex -t registry.example.com/cryo:1 .
FROM node:22-bookworm-slim

RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git openssh-client procps tini \
  && rm -rf /var/lib/apt/lists/*

# The agent's npm package, with a version if you want one. Leave it empty for a script agent.
ARG AGENT=@anthropic-ai/claude-code
RUN if [ -n "$AGENT" ]; then npm install --global "$AGENT" && npm cache clean --force; fi

COPY package.json cryo.toml.example /opt/cryo/
COPY dist /opt/cryo/dist
COPY templates /opt/cryo/templates
COPY examples /opt/cryo/examples
RUN for name in cryo cryo-agent cryo-gh cryo-zulip; do ln -s "/opt/cryo/dist/$name.cjs" "/usr/local/bin/$name"; done \
  && install -d -o node -g node /data /data/chamber /data/home

# ssh takes its home from the user's entry, whatever HOME says.
RUN usermod --home /data/home node

USER 1000:1000
# A container is a boundary of its own, and allows no sandbox inside it.
ENV HOME=/data/home CRYO_NO_SERVICE=1 CRYO_PERMISSIONS=workspace
WORKDIR /data
# tini reaps the processes that agents leave.
ENTRYPOINT ["tini", "--"]
CMD ["cryo", "-C", "/data/chamber", "daemon"]
