# The API and the site (target `server`), and a worker for hosts without a GPU (target `cpu-worker`).
FROM python:3.12-slim-bookworm AS server

COPY . /src
RUN pip install --no-cache-dir -c /src/requirements.lock '/src[server]' && useradd --create-home --uid 1000 judge
USER 1000
WORKDIR /home/judge
CMD ["kerneljudge", "serve", "--host", "0.0.0.0", "--no-worker"]


FROM server AS cpu-worker

USER 0
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libseccomp2 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir -c /src/requirements.lock '/src[jax]' \
    && install -d -o judge /var/cache/kerneljudge
ENV KERNELJUDGE_CACHE=/var/cache/kerneljudge
USER 1000
CMD ["kerneljudge", "worker", "--device", "cpu"]
