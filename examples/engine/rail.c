/* Opening, closing and offering rails. */
#include "engine.h"

#include <stdlib.h>

#include <rdma/fi_endpoint.h>

struct fabtopo_domain domain_of(const struct rail* rail) {
    return (struct fabtopo_domain){.size = sizeof(struct fabtopo_domain),
                                   .domain = rail->domain,
                                   .info = rail->info,
                                   .endpoint = rail->endpoint};
}

const char* open_endpoint(struct side* side, const struct fabtopo_nic* nic, int hmem) {
    struct rail* rail = &side->rails[nic->id];
    struct fi_info* hints = fi_allocinfo();
    if (hints == NULL) return "out of memory";
    hints->caps = FI_MSG | FI_RMA | (hmem ? FI_HMEM : 0);
    hints->mode = FI_CONTEXT;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | FI_MR_HMEM;
    /* efa takes a dma-buf only under 1.20, which the default is not with older headers. */
    int status = fabtopo_getinfo(side->topology, nic, FI_VERSION(1, 20), hints, &rail->info);
    fi_freeinfo(hints);

    /* opx picks its card by a variable, as the endpoint is enabled. */
    const char* variable = NULL;
    const char* value = NULL;
    if (status == 0) status = fabtopo_nic_selector(side->topology, nic, &variable, &value);
    if (status != 0) return fabtopo_last_error();
    if (variable != NULL && setenv(variable, value, 1) != 0) return "out of memory";

    struct fi_av_attr av = {.type = FI_AV_TABLE};
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_CONTEXT};
    status = fi_fabric(rail->info->fabric_attr, &rail->fabric, NULL);
    if (status == 0) status = fi_domain(rail->fabric, rail->info, &rail->domain, NULL);
    if (status == 0) status = fi_av_open(rail->domain, &av, &rail->av, NULL);
    if (status == 0) status = fi_cq_open(rail->domain, &cq, &rail->cq, NULL);
    if (status == 0) status = fi_endpoint(rail->domain, rail->info, &rail->endpoint, NULL);
    if (status == 0) status = fi_ep_bind(rail->endpoint, &rail->av->fid, 0);
    if (status == 0) status = fi_ep_bind(rail->endpoint, &rail->cq->fid, FI_TRANSMIT | FI_RECV);
    if (status == 0) status = fi_enable(rail->endpoint);
    return status == 0 ? NULL : fi_strerror(-status);
}

void close_rail(struct side* side, size_t id) {
    struct rail* rail = &side->rails[id];
    const struct fabtopo_nic* nic = fabtopo_nic_at(side->topology, id);
    /* Under FI_MR_ENDPOINT a region must close before its endpoint. */
    if (side->registration != NULL)
        check(side, "dropping a rail", fabtopo_registration_drop(side->registration, nic));
    /* rxm crashes if it closes a connection with a message of its own still unread. */
    if (rail->cq != NULL) fi_cq_read(rail->cq, NULL, 0);
    fid_t objects[] = {(fid_t)rail->endpoint, (fid_t)rail->cq, (fid_t)rail->av, (fid_t)rail->domain,
                       (fid_t)rail->fabric};
    for (size_t i = 0; i < sizeof objects / sizeof(fid_t); i++) {
        const int status = objects[i] != NULL ? fi_close(objects[i]) : 0;
        if (status != 0) say(side, "fi_close", fi_strerror(-status));
    }
    fi_freeinfo(rail->info);
    *rail = (struct rail){.is_refused = rail->is_refused};
}

void open_rails(struct side* side) {
    const struct fabtopo_rails* rails = side->buffer.rails;
    struct fabtopo_domain* domains = allocate(side, rails->count, sizeof *domains);
    for (size_t i = 0; i < rails->count; i++) {
        const char* failure = open_endpoint(side, rails->nics[i], side->device != NULL);
        if (failure != NULL) say(side, rails->nics[i]->name, failure);
        if (failure == NULL) domains[i] = domain_of(&side->rails[rails->nics[i]->id]);
    }
    const struct fabtopo_mr_options options = {.size = sizeof options, .best_effort = 1};
    check(side, "registering",
          fabtopo_register_rails(side->topology, &side->buffer, domains, rails->count, &options,
                                 &side->registration));
    const struct fabtopo_failure* failure = NULL;
    for (size_t i = 0; (failure = fabtopo_failure_at(side->registration, i)) != NULL; i++) {
        say(side, failure->nic->name, failure->message);
        side->rails[failure->nic->id].is_refused = 1;
        close_rail(side, failure->nic->id);
    }
    free(domains);
}

const struct fabtopo_region* region_on(struct side* side, size_t id) {
    const struct fabtopo_nic* nic = fabtopo_nic_at(side->topology, id);
    if (side->rails[id].info == NULL) {
        const char* failure = open_endpoint(side, nic, side->device != NULL);
        const struct fabtopo_domain domain = domain_of(&side->rails[id]);
        if (failure == NULL && fabtopo_registration_add(side->registration, nic, &domain, 1) != 0)
            failure = fabtopo_last_error();
        if (failure != NULL) say(side, nic->name, failure);
        if (failure != NULL) close_rail(side, id);
    }
    return fabtopo_region_for(side->registration, nic, 0);
}

const char* make_offer(const struct side* side, const unsigned char* up) {
    static char offer[FABTOPO_OFFER_MAX];
    const struct fabtopo_buffer* buffer = &side->buffer;
    const struct fabtopo_nic** nics = allocate(side, side->nics, sizeof(struct fabtopo_nic*));
    struct fabtopo_rails working = {0, nics};
    for (size_t i = 0; i < buffer->rails->count; i++) {
        const struct fabtopo_nic* nic = buffer->rails->nics[i];
        if ((up == NULL || up[nic->id]) && !side->rails[nic->id].is_refused)
            nics[working.count++] = nic;
    }
    size_t length = sizeof offer;
    check(
        side, "making an offer",
        fabtopo_offer(side->topology, buffer->accelerator, buffer->numa, &working, offer, &length));
    free(nics);
    return offer;
}
